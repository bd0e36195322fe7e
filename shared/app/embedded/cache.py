"""Get the embedded model and the embedding model into the user's cache: whole, or not at all."""

import errno
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ...kit.models.choosing import embedded_file, embedded_template, prefix_folder
from ...kit.turn.text import one_line
from ..errors import WrongCall
from ..terminal.console import note
from ..terminal.progress import progress_bar

REPOSITORY = "HuggingFaceTB/SmolLM3-3B"
DOWNLOAD_BYTES = 6_168_000_000
CONVERTED_BYTES = 1_870_000_000
EARLIER_MODEL = "SmolLM2-1.7B-Instruct-Q8_0.gguf"
TEMPLATE = Path(__file__).with_name("chat_template.jinja")
WORK_FOLDER = "unfinished-download"
EMBEDDING_FILES = ("tokenizer.json", "onnx/model.onnx")


class Source(NamedTuple):
    title: str
    repository: str
    download_bytes: int
    instead: str  # what to do without it


CHAT = Source("embedded model", REPOSITORY, DOWNLOAD_BYTES, "choose another model with --model")
EMBEDDING = Source(
    "embedding model", "Xenova/all-MiniLM-L6-v2", 91_000_000, "leave out --embeddings"
)


def ensure() -> Path:
    """The model's file, fetched first if it is not there."""
    target = embedded_file()
    if not target.exists():
        with _sole_access(target.parent, CHAT):
            if not target.exists():
                _fetch(target)
    _renew_template()
    return target


def ensure_embedding_model(load: Callable[[Path], object]) -> Path:
    """The folder of `EMBEDDING_FILES`. A download counts only once `load` has accepted it."""
    target, work = _embedding_folders()
    if not target.exists():
        with _sole_access(target.parent, EMBEDDING):
            if not target.exists():
                _fetch_embedding_model(work, load)
                work.replace(target)
    return target


def contents() -> dict[Path, int]:
    own = map(embedded_file().with_name, (embedded_file().name, EARLIER_MODEL, WORK_FOLDER))
    sizes = {path: _size(path) for path in (*own, prefix_folder(), *_embedding_folders())}
    return {path: size for path, size in sizes.items() if size}


def remove(only_unused: bool = False) -> int:
    """Returns the bytes freed."""
    doomed = {p: n for p, n in contents().items() if p.name == EARLIER_MODEL or not only_unused}
    if doomed:
        with _sole_access(embedded_file().parent, CHAT):
            for path in doomed:
                shutil.rmtree(path, ignore_errors=True)
                path.unlink(missing_ok=True)
            if not only_unused:
                embedded_template().unlink(missing_ok=True)
    return sum(doomed.values())


def gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"


def _embedding_folders() -> tuple[Path, Path]:
    """Where the embedding model is kept, and where it is put together."""
    name = EMBEDDING.repository.partition("/")[2]
    return embedded_file().with_name(name), embedded_file().with_name(f"unfinished-{name}")


@contextmanager
def _sole_access(folder: Path, source: Source) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            note("Another process is fetching a model. Waiting for it.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise WrongCall(
            f"The {source.title} can't be kept in {folder}: {error.strerror or error}. "
            f"Free some space, set PATTERNBOOK_CACHE to another folder, or {source.instead}."
        ) from None


def _fetch(target: Path) -> None:
    from .convert import SOURCE_FILES, convert

    work = target.with_name(WORK_FOLDER)
    draft = work / target.name
    for leftover in [draft, *work.rglob("*.incomplete")]:  # from a run that was killed
        leftover.unlink(missing_ok=True)
    if (work / "tokenizer_config.json").exists():  # these files are of the earlier model
        shutil.rmtree(work)
    if size := _size(target.with_name(EARLIER_MODEL)):
        note(
            f"The embedded model is now {REPOSITORY}. To delete the earlier one and free "
            f"{gigabytes(size)}, run: patternbook model remove --unused"
        )
    _check_space(target.parent, DOWNLOAD_BYTES + CONVERTED_BYTES - _size(work))
    note(
        f"Downloading {REPOSITORY} ({gigabytes(DOWNLOAD_BYTES)}, Apache-2.0) from Hugging Face, "
        f"once. {gigabytes(CONVERTED_BYTES)} will be kept in {target.parent}"
    )
    for name in SOURCE_FILES:
        if not (work / name).exists():
            _download(CHAT, name, work)
    try:
        with progress_bar("Converting") as progress:
            convert(work, draft, TEMPLATE.read_text("utf-8"), progress)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    except Exception as error:
        shutil.rmtree(work, ignore_errors=True)
        raise WrongCall(f"The download was damaged ({one_line(error)}). Try again.") from None
    shutil.rmtree(work, ignore_errors=True)


def _renew_template() -> None:
    kept, template = embedded_template(), TEMPLATE.read_bytes()
    with suppress(OSError):  # a cache that can't be written keeps the template that it has
        if not kept.exists() or kept.read_bytes() != template:
            from ...kit import write_whole  # only here, since it loads LangChain

            write_whole(kept, template)


def _fetch_embedding_model(work: Path, load: Callable[[Path], object]) -> None:
    shutil.rmtree(work, ignore_errors=True)  # from a run that was killed
    note(
        f"Downloading {EMBEDDING.repository} ({EMBEDDING.download_bytes // 10**6} MB, Apache-2.0) "
        f"from Hugging Face, once. It will be kept in {work.parent}"
    )
    try:
        for name in EMBEDDING_FILES:
            _download(EMBEDDING, name, work)
        try:
            load(work)
        except Exception as error:
            raise WrongCall(f"The download was damaged ({one_line(error)}). Try again.") from None
    except BaseException:
        shutil.rmtree(work, ignore_errors=True)
        raise


def _check_space(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        lack = (
            f"it needs {gigabytes(needed)} of temporary disk space, and only {gigabytes(free)} is "
            "free"
        )
        raise OSError(errno.ENOSPC, lack)


def _download(source: Source, name: str, folder: Path) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_XET_CACHE", str(folder / "xet"))  # so that it goes with the rest
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    with progress_bar("Downloading") as progress:

        class Bar(tqdm):  # type: ignore[type-arg]
            def close(self) -> None:
                pass  # it would end a line that it never wrote

            def display(self, *_: object, **__: object) -> None:
                if (self.total or 0) > source.download_bytes / 100:
                    progress(int(self.n), int(self.total or 0))

        try:
            hf_hub_download(source.repository, name, local_dir=folder, tqdm_class=Bar)
        except Exception as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):
                raise
            raise WrongCall(
                f"The {source.title} can't be downloaded ({type(error).__name__}). Connect to "
                f"the internet and try again, or {source.instead}."
            ) from None


def _size(path: Path) -> int:
    files = [path] if path.is_file() else path.rglob("*")
    return sum(file.stat().st_size for file in files if file.is_file())
