"""Read a file of a public repository, from GitHub or a mirror of it."""

from urllib.parse import urlsplit

import click
import httpx

from ..errors import WrongCall

LARGEST_BYTES = 20 * 2**20
SILENT_SECONDS = 30


def check_source(source: str) -> None:
    try:
        parts = urlsplit(source)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or "?" in source or "#" in source:
        raise WrongCall(
            "--source needs an address with no query string, as in https://example.com/raw."
        )


def download(source: str, path: str) -> str:
    url = f"{source.rstrip('/')}/{path}"
    try:
        return _body(url).decode("utf-8-sig").replace("\r\n", "\n")
    except httpx.HTTPStatusError as error:
        cause = f"the server answered {error.response.status_code}"
    except httpx.TimeoutException:
        cause = f"the server was silent for {SILENT_SECONDS} seconds"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        cause = str(error).rstrip(".") or "the connection broke"
    parts = urlsplit(url)
    without_password = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    raise click.ClickException(f"Can't download {without_password}: {cause}.")


def _body(url: str) -> bytearray:
    body = bytearray()
    with httpx.stream("GET", url, timeout=SILENT_SECONDS, follow_redirects=True) as reply:
        for chunk in reply.raise_for_status().iter_bytes():
            body += chunk
            if len(body) > LARGEST_BYTES:
                raise ValueError(f"it is larger than {LARGEST_BYTES // 2**20} MiB")
    return body
