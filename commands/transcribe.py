"""`transcribe`: files to text or subtitles. It needs no torch, unless a model must be converted first."""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

from ..convert.served import load_recognizer
from ..core.audio import find_media
from ..core.errors import UserError
from ..core.files import digest, file_digest, write_text
from ..core.progress import note, progress
from ..pipeline.formats import SUBTITLES, check_format, needs_word_times, render, render_error
from ..pipeline.manifest import weights_file
from ..pipeline.out_folder import claim_targets, release
from ..pipeline.transcript import Transcript


def transcribe(
    model: Path | str,
    audio: Sequence[Path | str],
    language: str | None = None,
    format: str = "txt",
    out: Path | None = None,
    vocabulary: Path | None = None,
    stream: BinaryIO | None = None,
    **options: Any,
) -> list[UserError]:
    """Write each file's transcript, in order, to a file in `out`, or else to the stream (stdout) in UTF-8.

    A folder stands for the recordings in it. `options` go to the `Recognizer`. Returns the errors of unreadable files.
    """
    check_format(format)
    files = _files(audio)
    if len(files) > 1 and format in SUBTITLES and out is None:
        raise UserError(f"Each recording needs its own {format} file. Give --out FOLDER.")
    recognizer = load_recognizer(model, vocabulary, **options | needs_word_times(format))
    named, targets = len(files) > 1 and not out, []
    if out:
        targets = [out / place.with_suffix(f".{format}") for _, place in files]
        steering = [one.fingerprint for one in recognizer.options.steering]
        # A stopped command may go on, on another device.
        settings = recognizer.candidates(language), recognizer.vocabulary, steering, options | {"device": None}
        command = digest(file_digest(weights_file(recognizer.folder)), recognizer.manifest, settings, format, files)
        missing = claim_targets(out, targets, command)
        files, targets = [*compress(files, missing)], [*compress(targets, missing)]
    results = recognizer.transcribe_all([file for file, _ in files], language)

    stream, errors, doubts = stream or sys.stdout.buffer, [], Counter[str]()
    # Lines on a terminal show the progress themselves.
    with progress("Transcribing", len(files), quiet=len(files) <= 1 or (not out and stream.isatty())) as advance:
        for number, ((file, _), result) in enumerate(zip(files, results, strict=True)):
            if isinstance(result, UserError):
                errors.append(result)
                note(f"Skipped: {result}")
                text = render_error(result, file, format)
            else:
                text = render(result, file, format, named=named, term=bool(recognizer.vocabulary))
                doubts.update(_count_doubts(result))
                for warning in result.warnings:
                    note(f"Warning: {warning}")
                if targets:
                    write_text(targets[number], text)
            if not targets:
                stream.write(text.encode(errors="backslashreplace"))
                stream.flush()
            advance("")
    _note_doubts(doubts)
    if out:
        release(out)
    return errors


def _files(audio: Sequence[Path | str]) -> list[tuple[str, Path]]:
    """Return each recording as the user named it, with its path below the folder that was named."""
    files = []
    for name in audio:
        if not (path := Path(name)).is_dir():
            files.append((str(name), Path(path.name)))
        elif found := find_media(path):
            files += [(str(file), file.relative_to(path)) for file in found]
        else:
            raise UserError(f"There is no recording in {name}.")
    return files


def _note_doubts(counts: Counter[str]) -> None:
    found = [f"{count} {what}" for what, count in counts.items() if count]
    if found:
        note(f"To check: {'; '.join(found)}. --format jsonl marks them.")


def _count_doubts(transcript: Transcript) -> dict[str, int]:
    return {
        "segment(s) had a loop cut": sum(segment.looped for segment in transcript.segments),
        "segment(s) are doubtful": sum(segment.doubtful for segment in transcript.segments),
        "stretch(es) of sound were taken for no speech": len(transcript.skipped),
    }
