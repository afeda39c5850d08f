"""`cache`: where it is, what it holds, and emptying it."""

import shutil
from pathlib import Path

from ..core.cache import KINDS, cache_root, owned_root
from ..core.files import writing


def cache(*, delete: bool = False) -> dict[Path, int]:
    """Return the bytes in each folder of the cache, after emptying them if `delete` is set."""
    folders = [owned_root() / kind for kind in KINDS]
    for folder in folders:
        if delete and folder.is_dir():
            with writing(cache_root(), "Nothing more was deleted."):
                shutil.rmtree(folder)
    return {folder: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) for folder in folders}
