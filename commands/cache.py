"""`cache`: where it is, what it holds, and emptying it."""

import shutil
from pathlib import Path

from ..core.cache import KINDS, cache_root


def cache(*, delete: bool = False) -> dict[Path, int]:
    """The bytes in each folder of the cache, after deleting them if asked."""
    folders = [cache_root() / kind for kind in KINDS]
    for folder in folders:
        if delete and folder.is_dir():
            shutil.rmtree(folder)
    return {folder: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) for folder in folders}
