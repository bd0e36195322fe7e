"""Find the places that data can be sent to: URLs, email addresses, phone numbers and IBANs."""

import re
from collections.abc import Iterator
from typing import Any

_HOST = r"(?<![\w.@/-])(?:[\w-]+\.)+(?!(?:js|ts|py|md|txt)\b)[^\W\d_][\w-]+(?::\d+)?"
_IP = r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?(?!/\d\d?(?![\w/?]))"  # but no subnet
_DATE = r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)"
_COUNTRIES = (
    "A[DELTZ]|B[AEGHRY]|C[HRYZ]|D[EKO]|E[EGS]|F[IOR]|G[BEILRT]|H[RU]|I[ELQST]|JO|K[WZ]|L[BCITUVY]|"
    "M[CDEKNRTU]|N[ILO]|OM|P[KLST]|QA|R[OSU]|S[ACDEIKMOTV]|T[LNR]|U[AS]|V[AG]|XK"
)
_KINDS = {
    "url": r"(?<![\w+.-])(?:[a-z][\w+.-]*://|www\.|(?<![:/])//(?=[\w-]+\.\w))[^\s<>\"]+"
    rf"|(?:{_HOST}|{_IP})[/?][^\s<>\"]+",
    "email": r"(?<![\w.%+'=~!#$&*/-])(?:[\w.%+'=~!#$&*/-]+|\"[^\"@\n]+\")"
    r"@(?:\[[^\]\s]+\]|(?:[\w-]+[.\u3002])+(?!(?:png|jpe?g)\b)[^\W\d_][\w-]*)",
    "iban": rf"\b(?:{_COUNTRIES})\d\d(?:[a-z\d]{{11,30}}|(?:[ -](?-i:[A-Z\d]){{4}}){{2,7}}"
    r"(?:[ -]\d{1,3})?)\b",
    # Digits alone may be an order's number, so a phone number must be written like one.
    "phone": r"(?<![\w+-])(?:\+\d(?:[ .()-]{0,2}\d){6,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])"
    r"\d{3}[ .-]\d{4}|0\d{1,4}[ /]\d{3,4} ?\d{3,4})(?![\w-])",
}
PLAIN = re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in _KINDS.items()), re.IGNORECASE)
# What may be meant as one, where a user or a tool wrote it.
LOOSE = re.compile(
    rf"{PLAIN.pattern}|{_HOST}|{_IP}|(?<![\w.-])(?!{_DATE}\b)\d(?:[ -]?\d){{6,14}}\b", re.IGNORECASE
)
# Markdown, curly quotes and scripts that are written without spaces can end one too.
BREAK = re.compile(
    r"\]\(|(?<=\)),?\[|\\n|[|\u201c\u201d\u3001\u3002\uff0c\uff1a]"
    r"|(?<=[\u3040-\u9fff])(?=[A-Za-z+])|(?<=[A-Za-z])(?=[\u3040-\u9fff])"
)
PROSE = re.compile(r"(?<!\S)(?:[A-Z]?[a-z]+[.,]? )+")  # much quicker to skip than to search
DIGITS = re.compile(r"\+?(?:[ .()/-]{0,2}\d){7,15}")
IBAN = re.compile(rf"(?i)(?=(?:\D*\d){{10}})(?:{_COUNTRIES})\d\d(?:[ -]?[a-z\d]){{11,30}}")
MOMENT = re.compile(rf"{_DATE}(?: \d\d?:.*)?")
# An argument's name can say that its value is a destination, however that is written.
TAKES_A_CONTACT = re.compile(r"(?i)^(to|tel|number)$|phone|mobile|msisdn|recipient|to_number|mail$")
TAKES_A_PLACE = re.compile(r"(?i)(ur[li]|link|host(name)?|domain|site|endpoint|webhook)s?$")


def destinations_given(text: str) -> set[str]:
    """All that a source may have meant as one. Arguments are read more strictly."""
    return _found(BREAK.sub("\n", PROSE.sub("\n", text).replace("&amp;", "&")), LOOSE)


def destinations_of(arguments: Any) -> Iterator[str]:
    """Each one whole, as `spelled` gives it."""
    for name, value in leaves(arguments):
        text = str(value).replace("\xa0", " ").strip()
        is_place = TAKES_A_PLACE.search(name) and re.search("[.:]", text)
        if is_place or PLAIN.fullmatch(text) or IBAN.fullmatch(text):
            yield spelled(text)
            continue
        yield from _found(PROSE.sub("\n", text), PLAIN)
        if TAKES_A_CONTACT.search(name) and not MOMENT.fullmatch(text):
            for part in map(str.strip, re.split("[,;:]", text)):
                if DIGITS.fullmatch(part) or ("@" in part[1:] and not PLAIN.search(part)):
                    yield spelled(part)


def _found(text: str, forms: re.Pattern[str]) -> set[str]:
    found = forms.finditer(text.replace("\xa0", " "))
    bare = (one[0].strip("'*").rstrip(".,;:!?)]}'`*") for one in found)
    return {spelled(one + ")" * (one.count("(") > one.count(")"))) for one in bare}


def spelled(destination: str) -> str:
    """Without what makes no difference to where it leads. Look-alikes stay different."""
    if DIGITS.fullmatch(destination) or IBAN.fullmatch(destination):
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
