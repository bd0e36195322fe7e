"""Make text from models, tools and servers safe to keep and to send."""

import os
import re
from collections.abc import Iterable

SECRET_NAME = re.compile(r"KEY|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)
PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)[^/@\s]+(?=@)")
SHORTEST_SECRET = 8
PROVIDER_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY")


def clip(text: str, limit: int) -> str:
    """Keep the start and the end of a text that is too long, and say how much was left out."""
    if len(text) <= limit:
        return text
    kept = max(limit - 45, 0)
    head, tail = text[: kept - kept // 4], text[len(text) - kept // 4 :]
    return f"{head} [... {len(text) - kept:,} characters left out ...] {tail}"


def encodable(text: str) -> str:
    """Replace half characters (lone surrogates), which no store or server takes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def without_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    """Errors often quote the request, key included."""
    in_environment = (os.environ[name].strip() for name in os.environ if SECRET_NAME.search(name))
    for secret in (*secrets, *in_environment):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return PASSWORD_IN_ADDRESS.sub("[hidden]", text)


def without_keys(text: str) -> str:
    """For a tool's result: only the providers' keys go, and they are quick to look for."""
    for name in PROVIDER_KEYS:
        if len(key := os.environ.get(name, "").strip()) >= SHORTEST_SECRET:
            text = text.replace(key, "[hidden]")
    return text


def one_line(error: BaseException, secrets: Iterable[str] = ()) -> str:
    try:
        words = str(error)
    except Exception:
        words = ""
    line = " ".join(without_secrets(encodable(words[:20_000]), secrets).split())
    return clip(f"{type(error).__name__}: {line}".removesuffix(": "), 600)
