"""Say how a value fails its schema, in words that a model or a person can act on."""

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pydantic import ValidationError

from .errors import SetupError
from .text import clip

MOST_FAULTS = 5


def validation_faults(error: ValidationError) -> str:
    return _listed([(fault["loc"], fault["msg"]) for fault in error.errors()[:MOST_FAULTS]])


def json_schema_faults(value: Any, schema: Mapping[str, Any]) -> str:
    """Empty if `value` fits, and also if the schema is one that can't be applied."""
    # Imported late: most runs have only Pydantic schemas, and would pay for it at every start.
    from jsonschema.validators import validator_for  # type: ignore[import-untyped,unused-ignore]
    from referencing import Registry

    try:
        # An empty registry, so that a `$ref` to an address is never fetched.
        faults = validator_for(schema)(schema, registry=Registry()).iter_errors(value)
        return _listed([(one.absolute_path, one.message) for one in islice(faults, MOST_FAULTS)])
    except Exception:
        return ""


def check_json_schema(schema: dict[str, Any]) -> None:
    from jsonschema import SchemaError  # type: ignore[import-untyped,unused-ignore]
    from jsonschema.validators import validator_for

    try:
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise SetupError(f"That is not a valid JSON Schema: {clip(error.message, 200)}") from None
    for target in re.findall(r'"\$ref": "([^"]*)"', json.dumps(schema)):
        place: Any = schema if target.startswith("#") else None
        for key in target.split("/")[1:]:
            place = place.get(key) if isinstance(place, dict) else None
        if place is None:
            raise SetupError(f"The JSON Schema refers to {target}, which is not in it.")


def _listed(faults: list[tuple[Any, str]]) -> str:
    lines = (f"{'.'.join(map(str, place))}: {clip(words, 200)}" for place, words in faults)
    return "; ".join(line.removeprefix(": ") for line in lines)
