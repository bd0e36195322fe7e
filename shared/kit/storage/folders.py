"""Where the program keeps things on the user's machine."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """What can be made again: the embedded model and the indexes of documents."""
    chosen = os.environ.get("PATTERNBOOK_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("patternbook")


def data_folder() -> Path:
    """What can't: the threads."""
    return platformdirs.user_data_path("patternbook")
