"""Hugging Face datasets: on the hub, as Parquet, or saved to disk."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import soundfile

from ...core.errors import UserError
from ...core.tables import Columns, cell_text, check_row_count
from ..cached_audio import store_audio
from ..clip import SPLIT_NAMES
from .source import SourceRow, SourceRows

BATCH = 32  # rows in memory at a time, with their audio


def split_of(name: str) -> str:
    """The split in a name like dev, train_clean or test-00000-of-00002; empty if there is none, or several."""
    splits = {SPLIT_NAMES[word] for word in re.split(r"[\W_\d]+", name.lower()) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else ""


def parquet_rows(files: Sequence[Path], folder: Path, columns: Columns) -> SourceRows:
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


def saved_rows(folder: Path, columns: Columns) -> SourceRows:
    import datasets

    return _dataset_rows(datasets.load_from_disk(str(folder)), str(folder), folder, columns)


def hub_rows(name: str, columns: Columns) -> SourceRows:
    return _dataset_rows(load_from_hub(name), name, Path(), columns)


def load_from_hub(name: str) -> Any:
    """OWNER/NAME or OWNER/NAME:CONFIG, which Hugging Face's cache then keeps."""
    import datasets

    repository, _, config = name.partition(":")
    try:
        # datasets imports torchcodec to store an audio cell, even one that only names a file, which we decode.
        with patch.object(datasets.Audio, "encode_example", lambda _, cell: _undecoded(cell)):
            return datasets.load_dataset(repository, config or None)
    except Exception as error:  # the hub client raises its own errors and its HTTP library's
        problem = f"{name} does not exist here, and could not be loaded as a dataset on the hub"
        raise UserError(f"{problem} (OWNER/NAME or OWNER/NAME:CONFIG).\n{error}") from error


def _undecoded(cell: Any) -> dict[str, Any]:
    if isinstance(cell, dict):
        return {"bytes": cell.get("bytes"), "path": cell.get("path")}
    return {"bytes": cell, "path": None} if isinstance(cell, bytes) else {"bytes": None, "path": str(cell)}


def _dataset_rows(loaded: Any, name: str, folder: Path, columns: Columns) -> SourceRows:
    parts = loaded if isinstance(loaded, dict) else {"": loaded}
    # Common Voice's `other` and `invalidated` stand beside its splits, and `validated` repeats them.
    parts = {split: part for split, part in parts.items() if split_of(split)} or parts
    check_row_count(sum(map(len, parts.values())), name)
    for split, part in parts.items():
        origin, batches = f"{name}/{split}".rstrip("/"), part.with_format("arrow").iter(BATCH)
        yield from _rows(part.features.arrow_schema, batches, origin, folder, split_of(split), columns)


def _rows(schema: Any, batches: Iterable[Any], origin: str, folder: Path, split: str, columns: Columns) -> SourceRows:
    from datasets import Features

    if (names := columns.names(schema.names)) is None:
        raise columns.missing(origin)
    labels = [getattr(feature, "names", None) for feature in Features.from_arrow_schema(schema).values()]
    records = (record for batch in batches for record in batch.to_pylist())
    for number, record in enumerate(records, 1):
        pairs = zip(labels, record.values(), strict=True)
        cells = (classes[value] if classes and value is not None and value >= 0 else value for classes, value in pairs)
        values = dict(zip(names, cells, strict=True))
        row = {name: cell_text(value) for name, value in values.items() if not isinstance(value, dict | list | bytes)}
        if "audio" not in row:
            # Audio that is stored in a row is already cut to it.
            row |= {"audio": _audio_file(values["audio"]), "start": "", "end": ""}
        yield SourceRow(folder, f"{origin}:{number}", row | {"split": row.get("split") or split})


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
    return str(store_audio(data, suffix))
