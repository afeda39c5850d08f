"""Hugging Face datasets: on the hub, as Parquet, or saved to disk."""

import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import soundfile

from ...core.cache import cache_folder
from ...core.errors import UserError
from ...core.files import atomic
from ...core.tables import Columns, cell_text, check_row_count
from ..clip import SPLIT_NAMES
from .source import Source, Sources

BATCH = 32  # rows in memory at a time, with their audio


def split_of(name: str) -> str:
    """The split in a name like dev, train_clean or test-00000-of-00002; empty if there is none, or several."""
    splits = {SPLIT_NAMES[word] for word in re.split(r"[\W_\d]+", name.lower()) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else ""


def parquet_rows(files: Sequence[Path], folder: Path, columns: Columns) -> Sources:
    import pyarrow
    from pyarrow.parquet import ParquetFile, read_metadata

    try:
        check_row_count(sum(read_metadata(file).num_rows for file in files), folder)
        for path in files:
            with ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
                split = split_of(path.relative_to(folder).as_posix())
                yield from _rows(file.schema_arrow, file.iter_batches(BATCH), str(path), folder, split, columns)
    except pyarrow.ArrowException as error:
        raise UserError(f"{folder} holds a Parquet file that cannot be read ({error}).") from error


def saved_rows(folder: Path, columns: Columns) -> Sources:
    import datasets

    return _dataset_rows(datasets.load_from_disk(str(folder)), str(folder), folder, columns)


def hub_rows(name: str, columns: Columns) -> Sources:
    return _dataset_rows(load_from_hub(name), name, Path(), columns)


def load_from_hub(name: str) -> Any:
    """OWNER/NAME or OWNER/NAME:CONFIG, which Hugging Face's cache then keeps."""
    import datasets

    repository, _, config = name.partition(":")
    try:
        return datasets.load_dataset(repository, config or None)
    except Exception as error:  # the hub client raises its own errors and its HTTP library's
        raise UserError(
            f"data.path: {name} does not exist here, and could not be loaded as a dataset on the hub "
            f"(OWNER/NAME or OWNER/NAME:CONFIG).\n{error}"
        ) from error


def _dataset_rows(loaded: Any, name: str, folder: Path, columns: Columns) -> Sources:
    parts = loaded if isinstance(loaded, dict) else {"": loaded}
    # Common Voice's `other` and `invalidated` stand beside its splits, and `validated` repeats them.
    parts = {split: part for split, part in parts.items() if split_of(split)} or parts
    check_row_count(sum(map(len, parts.values())), name)
    for split, part in parts.items():
        origin, batches = f"{name}/{split}".rstrip("/"), part.with_format("arrow").iter(BATCH)
        yield from _rows(part.features.arrow_schema, batches, origin, folder, split_of(split), columns)


def _rows(schema: Any, batches: Iterable[Any], origin: str, folder: Path, split: str, columns: Columns) -> Sources:
    from datasets import Features

    if (names := columns.names(schema.names)) is None:
        raise columns.missing(origin)
    labels = [getattr(feature, "names", None) for feature in Features.from_arrow_schema(schema).values()]
    records = (record for batch in batches for record in batch.to_pylist())
    for number, record in enumerate(records, 1):
        cells = (
            classes[value] if classes and value is not None and value >= 0 else value
            for classes, value in zip(labels, record.values(), strict=True)
        )
        values = dict(zip(names, cells, strict=True))
        row = {name: cell_text(value) for name, value in values.items() if not isinstance(value, dict | list | bytes)}
        if "audio" not in row:
            # Audio that is stored in a row is already cut to it.
            row |= {"audio": (audio := _audio_file(values["audio"])), "start": "", "end": ""}
            row["recording"] = row.get("recording") or Path(audio).name
        yield Source(folder, f"{origin}:{number}", row | {"split": row.get("split") or split})


def _audio_file(cell: Any) -> str:
    """The path of a cell's audio. Bytes and samples go to the cache, under a hash of their content."""
    cell = cell if isinstance(cell, dict) else {"bytes": cell if isinstance(cell, bytes) else None}
    data = cell.get("bytes")
    if cell.get("array") and cell.get("sampling_rate"):
        soundfile.write(buffer := io.BytesIO(), cell["array"], cell["sampling_rate"], "PCM_24", format="WAV")
        data = buffer.getvalue()
    if not data:
        return str(cell.get("path") or "")
    suffix = ".wav" if data.startswith(b"RIFF") else Path(cell.get("path") or "").suffix
    path = cache_folder("audio") / (hashlib.sha256(data).hexdigest()[:24] + suffix)
    if not path.exists():
        with atomic(path) as draft:
            draft.write_bytes(data)
    return str(path)
