"""Find the places that data can be sent to: URLs, email addresses, phone numbers and IBANs."""

import re
from collections.abc import Iterator
from typing import Any

_HOST = r"(?<![\w.@/-])(?:[\w-]+\.)+(?!(?:js|ts|py|md|txt)\b)[^\W\d_][\w-]+(?::\d+)?"
_COUNTRIES = (
    "A[DELTZ]|B[AEGHRY]|C[HRYZ]|D[EKO]|E[EGS]|F[IOR]|G[BEILRT]|H[RU]|I[ELQST]|JO|K[WZ]|L[BCITUVY]|"
    "M[CDEKNRTU]|N[ILO]|OM|P[KLST]|QA|R[OSU]|S[ACDEIKMOTV]|T[LNR]|U[AS]|V[AG]|XK"
)
_KINDS = {
    "url": r"(?<![\w+.-])(?:[a-z][\w+.-]*://|www\.|(?<![:/])//(?=[\w-]+\.\w))[^\s<>\"]+"
    rf"|{_HOST}[/?][^\s<>\"]+",
    "email": r"(?<![\w.%+'=~!#$&*/-])(?:[\w.%+'=~!#$&*/-]+|\"[^\"@\n]+\")"
    r"@(?:\[[^\]\s]+\]|(?:[\w-]+[.\u3002])+[^\W\d_][\w-]*)",
    "iban": rf"\b(?:{_COUNTRIES})\d\d(?:[a-z\d]{{11,30}}|(?:[ -](?-i:[A-Z\d]){{4}}){{2,7}}"
    r"(?:[ -]\d{1,3})?)\b",
    # Digits alone may be an order's number, so a phone number must be written like one.
    "phone": r"(?<![\w+-])(?:\+\d(?:[ .()-]{0,2}\d){6,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])"
    r"\d{3}[ .-]\d{4}|0\d{1,4}[ /]\d{3,4} ?\d{3,4})(?![\w-])",
}
PLAIN = re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in _KINDS.items()), re.IGNORECASE)
# What may be meant as one, where a user wrote it.
LOOSE = re.compile(rf"{PLAIN.pattern}|{_HOST}|(?<![\w.-])\d(?:[ -]?\d){{6,14}}\b", re.IGNORECASE)
PROSE = re.compile(r"(?<!\S)(?:[A-Z]?[a-z]+[.,]? )+")  # much quicker to skip than to search
DIGITS = re.compile(r"\+?(?:[ .()/-]{0,2}\d){7,15}")
# The last word of an argument's name can say that all of its value is a destination.
TAKES_A_PHONE = re.compile(r"(?i)^(to|tel|number)$|(phone|mobile|msisdn|recipient|to_number)")
TAKES_A_PLACE = re.compile(r"(?i)(ur[li]|link|host(name)?|domain|site|endpoint|webhook|e?mail)s?$")


def destinations_in(text: str, forms: re.Pattern[str] = PLAIN) -> set[str]:
    """Each one whole, as `spelled` gives it."""
    found = forms.finditer(PROSE.sub("\n", text))
    return {spelled(one[0].strip("'*").rstrip(".,;:!?)]}'`*")) for one in found}


def destinations_of(arguments: Any) -> Iterator[str]:
    for name, value in leaves(arguments):
        text = str(value).strip()
        is_phone = TAKES_A_PHONE.search(name) and DIGITS.fullmatch(text)
        is_place = TAKES_A_PLACE.search(name) and "mail" not in name and re.search("[.:]", text)
        if is_phone or is_place or PLAIN.fullmatch(text):
            yield spelled(text)
        elif isinstance(value, str):
            yield from destinations_in(text)


def spelled(destination: str) -> str:
    """Without what makes no difference to where it leads. Look-alikes stay different."""
    found = PLAIN.fullmatch(destination)
    if DIGITS.fullmatch(destination) or (found and found.lastgroup in ("phone", "iban")):
        return re.sub(r"\W", "", destination).upper()
    host, slash, path = re.sub(r"(?i)^https?://", "", destination).partition("/")
    return f"{host.lower() if host.isascii() else host}{slash}{path}".removesuffix("/")


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value in nested lists and objects, with the name that it is under. Keys too."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, str(key))
            if not str(key).isidentifier():
                yield "", key
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, name)
    elif value is not None:
        yield name, value
