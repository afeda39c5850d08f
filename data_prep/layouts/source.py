"""What every layout yields."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.tables import Columns, Row, column_name
from ..problems import Problem, Removal

HEADERS = {
    "audio": (
        *("audio", "file_name", "audio_filepath", "path", "audio_path", "audio_file", "audio_filename", "file"),
        *("filename", "filepath", "file_path", "wav", "wav_path", "wav_filename", "datei"),
    ),
    "text": (
        *("text", "transcript", "transcription", "sentence", "raw_text", "normalized_text", "reference"),
        *("transkript", "label"),
    ),
    "speaker": ("speaker", "speaker_id", "client_id", "spk", "spk_id", "speaker_name", "sprecher"),
    "language": ("language", "lang", "locale", "language_code", "source_lang", "sprache"),
    "recording": ("recording", "recording_id"),
    "split": ("split", "subset", "set", "partition"),
    "start": ("start", "start_time", "offset", "begin", "begin_time", "start_s", "start_sec", "segment_start_time"),
    "end": ("end", "end_time", "stop", "end_s", "end_sec", "segment_end_time", "ende"),
    "duration": ("duration",),
    "channel": ("channel", "channel_selector", "kanal"),
    "sentence_times": ("sentence_times",),
    "sampling_weight": ("sampling_weight",),
}


class SourceRow(NamedTuple):
    """A row under the names in HEADERS, with the folder that its audio path starts from."""

    folder: Path
    origin: str
    row: Row


SourceRows = Iterator[SourceRow | Problem | Removal]


def corpus_columns(named: Mapping[str, str], *, needs_text: bool = True) -> Columns:
    """The usual headers, but for those that the user named."""
    own = {name: (column_name(header),) for name, header in named.items()}
    usual = {name: [h for h in headers if (h,) not in own.values()] for name, headers in HEADERS.items()}
    advice = " If yours have other names, say so: 'data.columns={audio: NAME, text: NAME}'"
    required = ["audio", "text"] if needs_text else ["audio"]
    return Columns({**usual, **own}, list(dict.fromkeys([*required, *own])), advice)
