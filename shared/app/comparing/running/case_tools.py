"""The tools that a case brings: schemas with canned results."""

from collections import Counter
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, ConfigDict, Json, TypeAdapter, ValidationError, field_validator

from ....kit.turn.schemas import validation_faults
from ...errors import WrongCall
from ..cases import Case


class CannedTool(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    result: Any = None

    @field_validator("parameters")
    @classmethod
    def _is_a_schema(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        try:
            Draft202012Validator.check_schema(parameters)
        except SchemaError as error:
            raise ValueError(f"it is not a valid JSON Schema: {error.message}") from None
        return {"type": "object", "properties": {}} | parameters

    def as_tool(self) -> BaseTool:
        """A tool with no result ends the run, since the model would have nothing to read."""
        return StructuredTool(
            name=self.name,
            description=self.description,
            args_schema=self.parameters,
            func=lambda **_: "The call was made." if self.result is None else self.result,
            return_direct=self.result is None,
        )


LISTED: TypeAdapter[list[CannedTool]] = TypeAdapter(list[CannedTool])
IN_A_CELL: TypeAdapter[list[CannedTool]] = TypeAdapter(Json[list[CannedTool]])


def tools_of(case: Case) -> list[BaseTool]:
    """A column `tools` that holds no list of objects is the user's own, and means nothing here."""
    listed = case.fields.get("tools")
    if not "".join(str(listed).split()).startswith("[{"):
        return []
    try:
        canned = (IN_A_CELL if isinstance(listed, str) else LISTED).validate_python(listed)
    except ValidationError as error:
        raise WrongCall(f"'tools' of case {case.id!r}: {validation_faults(error)}") from None
    for name, count in Counter(tool.name for tool in canned).items():
        if count > 1:
            raise WrongCall(f"'tools' of case {case.id!r}: two are called {name!r}. Rename one.")
    return [tool.as_tool() for tool in canned]
