"""Decide which model each --base-url, --model-option and --price is for, and where keys go."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ....kit.models.choosing import (
    EMBEDDED,
    address_in_environment,
    choose_model,
    is_local,
    provider_of,
)
from ...errors import WrongCall, unknown
from ...running import wiring
from ...running.options import Options
from .purse import has_price

JUDGE = "judge"
# A model's name has a colon, which no option's key, price or URL scheme has in that place.
FOR_ONE_MODEL = re.compile(rf"(?s)({JUDGE}|{EMBEDDED}|[\w-]+:(?!//)[^=]+)=(.*)")
ADDRESS_VARIABLES = ("BASE_URL", "API_BASE", "API_URL", "ENDPOINT", "HOST")
OWN_HOSTS = ("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com")
NO_KEY = "api_key=none"

Models = dict[str, Options]  # by the model's name, or JUDGE


@dataclass(frozen=True)
class ModelFlags:
    """As they were typed. An address, option or price may start with `MODEL=` or `judge=`."""

    model: Sequence[str] = ()
    base_url: Sequence[str] = ()
    model_option: Sequence[str] = ()
    price: Sequence[str] = ()
    tool_calling: str = "auto"
    judge_model: str | None = None
    judge_base_url: str | None = None


def models_for(flags: ModelFlags, has_judge: bool) -> tuple[list[Options], Options | None]:
    """The options of the rows' models, and those of the judge."""
    typed: Sequence[str | None] = flags.model or [None]
    rows = list(dict.fromkeys(map(_full_name, typed)))
    judge = _full_name(flags.judge_model or rows[0]) if has_judge else None
    names = {name: name for name in rows} | ({JUDGE: judge} if judge else {})
    judges_address = [f"{JUDGE}={flags.judge_base_url}"] if flags.judge_base_url else []
    addresses = _by_model([*flags.base_url, *judges_address], "--base-url", names)
    if addresses[None] and not flags.model:
        _refuse_a_guessed_provider()
    models = {who: Options(name, tool_calling=flags.tool_calling) for who, name in names.items()}
    models = _with_addresses(models, addresses)
    models = _with_options(models, _by_model(flags.model_option, "--model-option", names))
    models = _with_keys_kept_apart(models)
    models = _with_prices(models, _by_model(flags.price, "--price", names))
    return [models[name] for name in rows], models.get(JUDGE)


def address_of(options: Options) -> str:
    """Empty for the provider's own server."""
    return options.base_url or _address_in_environment(options)


def _full_name(typed: str | None) -> str:
    return wiring.chosen_model(Options(model=typed)).name


def _by_model(
    values: Sequence[str], flag: str, names: Mapping[str, str]
) -> dict[str | None, list[str]]:
    """Under None are the values that name no model."""
    sorted_out: dict[str | None, list[str]] = {who: [] for who in (None, *names)}
    for value in values:
        if not (named := FOR_ONE_MODEL.fullmatch(value)):
            sorted_out[None].append(value)
            continue
        name = JUDGE if named[1] == JUDGE else _full_name(named[1])
        who = JUDGE if name not in names and name == names.get(JUDGE) else name
        if who not in names:
            raise unknown(f"model in {flag}", named[1], {*names, *names.values()})
        sorted_out[who].append(named[2])
    return sorted_out


def _refuse_a_guessed_provider() -> None:
    """Most servers speak OpenAI's protocol, so another provider's key would be a stranger there."""
    is_named = os.environ.get("PATTERNBOOK_MODEL", "").strip()
    if not is_named and not choose_model().name.startswith("openai:"):
        raise WrongCall("--base-url needs the model's name on that server: --model openai:NAME.")


def _with_addresses(models: Models, given: Mapping[str | None, list[str]]) -> Models:
    open_rows = [models[who] for who in _hosted_rows(models) if not given[who]]
    providers = set(map(_provider, open_rows))
    if given[None] and (len(providers) != 1 or len(set(given[None])) > 1):
        raise _which_model("--base-url", "URL", models)

    def address(who: str) -> str | None:
        shared = given[None] if _provider(models[who]) in providers else []
        of_its_row = given.get(models[who].model, [])  # a judge may be a row's model
        return next(reversed([*shared, *of_its_row, *given[who]]), None)

    return {who: replace(one, base_url=address(who)) for who, one in models.items()}


def _with_options(models: Models, given: Mapping[str | None, list[str]]) -> Models:
    servers = {_server(models[who]) for who in _hosted_rows(models)}
    if len(servers) > 1 and (keys := list(filter(_may_hold_a_key, given[None]))):
        raise _which_model("--model-option", f"{keys[0].partition('=')[0]}=VALUE", models)
    rows = {
        who: replace(one, model_option=(*given[None], *given[who]))
        for who, one in models.items()
        if who != JUDGE
    }
    if not (judge := models.get(JUDGE)):
        return rows
    beside = {who: one for who, one in rows.items() if _server(one) == _server(judge)}
    twin = beside.get(str(judge.model))
    shared = twin.model_option if twin else given[None] if beside else ()
    return rows | {JUDGE: replace(judge, model_option=(*shared, *given[JUDGE]))}


def _may_hold_a_key(option: str) -> bool:
    is_an_object = option.partition("=")[2].lstrip().startswith("{")
    return is_an_object or bool(Options(model_option=[option]).to_store()["left_out"])


def _with_keys_kept_apart(models: Models) -> Models:
    """A provider's key in the environment goes to one server: its usual one, if it has one here."""
    kept_apart = dict(models)
    for provider in dict.fromkeys(map(_provider, models.values())):
        own = {who: one for who, one in models.items() if _provider(one) == provider}
        if len(set(map(_server, own.values()))) == 1:
            continue
        takes_a_key = provider != "ollama"  # whose client reads only the environment
        borrowers = {who: one for who, one in own.items() if not (takes_a_key and _has_key(one))}
        has_a_home = any(_is_at_home(one) or _address_in_environment(one) for one in own.values())
        if takes_a_key and has_a_home:
            for who, one in borrowers.items():
                if not _is_at_home(one):
                    kept_apart[who] = replace(one, model_option=(*one.model_option, NO_KEY))
        elif len(set(map(_server, borrowers.values()))) > 1 and (key := _key_variable(provider)):
            way = (
                f"give one model its own API key, as in --model-option {[*borrowers][-1]}={NO_KEY}"
            )
            raise WrongCall(
                f"{key} would go to two servers. Unset it{f', or {way}' * takes_a_key}."
            )
    return kept_apart


def _with_prices(models: Models, given: Mapping[str | None, list[str]]) -> Models:
    prices = {who: given[who][-1] for who in models if given[who]}
    if given[None]:
        if len(set(given[None])) > 1:
            raise _which_model("--price", "IN,OUT", models)
        prices[_in_need_of_a_price(models, prices)] = given[None][0]
    return {
        who: replace(one, price=prices.get(who, prices.get(str(one.model))))
        for who, one in models.items()
    }


def _in_need_of_a_price(models: Models, prices: Mapping[str, str]) -> str:
    """The only model, or else the only row that has no listed price, or else such a judge."""
    rows = _hosted_rows(models) or [who for who in models if who != JUDGE]
    judge = str(models[JUDGE].model) if JUDGE in models else EMBEDDED
    others = [] if judge in rows or is_local(judge) else [JUDGE]
    if len(unpriced := [who for who in (*rows, *others) if who not in prices]) == 1 and not prices:
        return unpriced[0]
    unlisted = [who for who in unpriced if not _has_a_listed_price(models[who])]
    if len(wanting := [who for who in unlisted if who != JUDGE] or unlisted) != 1:
        raise _which_model("--price", "IN,OUT", models)
    return wanting[0]


def _has_a_listed_price(options: Options) -> bool:
    return not is_local(str(options.model)) and has_price(wiring.model_for(options))


def _which_model(flag: str, value: str, models: Models) -> WrongCall:
    example = next(iter(_hosted_rows(models)), "openai:NAME")
    return WrongCall(f"Say which model each {flag} is for, as in {flag} {example}={value}.")


def _hosted_rows(models: Models) -> list[str]:
    return [who for who in models if who != JUDGE and not is_local(who)]


def _provider(options: Options) -> str:
    return "local" if is_local(str(options.model)) else provider_of(str(options.model))


def _server(options: Options) -> tuple[str, str]:
    return _provider(options), address_of(options).rstrip("/")


def _is_at_home(options: Options) -> bool:
    """Whether it is on the server that the environment's key was set beside."""
    address, usual = address_of(options), _address_in_environment(options)
    if usual or not address:
        return address.rstrip("/") == usual.rstrip("/")
    try:
        return urlsplit(address).hostname in OWN_HOSTS
    except ValueError:  # loading the model will say what is wrong with it
        return False


def _has_key(options: Options) -> bool:
    return any(name.endswith("api_key") for name in options.model_options())


def _prefixes(provider: str) -> tuple[str, ...]:
    """How the names of a provider's variables start."""
    known = {"google_genai": ("GOOGLE_", "GEMINI_", "GOOGLE_GEMINI_"), "mistralai": ("MISTRAL_",)}
    return known.get(provider, (f"{provider.upper()}_",)) if provider != "local" else ()


def _address_in_environment(options: Options) -> str:
    names = (start + end for start in _prefixes(_provider(options)) for end in ADDRESS_VARIABLES)
    known = address_in_environment(str(options.model))
    return known or next(filter(None, map(os.environ.get, names)), "")


def _key_variable(provider: str) -> str | None:
    names = (name for name, value in os.environ.items() if value.strip())
    own = (name for name in names if name.startswith(_prefixes(provider)))
    return next((name for name in own if name.endswith(("_KEY", "_TOKEN"))), None)
