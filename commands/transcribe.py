"""`transcribe`: files to text or subtitles. It needs no torch, unless a model must be converted first."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from ..core.audio import find_media
from ..core.errors import UserError, refuse
from ..core.files import write_text
from ..core.progress import note, progress
from ..pipeline.facts import exported
from ..pipeline.formats import FORMATS, render, render_error
from ..pipeline.recognizer import BEAM_SIZE, Recognizer
from ..pipeline.vocabulary import read_terms


def transcribe(
    model: Path | str,
    audio: Sequence[Path | str],
    *,
    language: str | None = None,
    beam_size: int = BEAM_SIZE,
    format: str = "txt",
    out: Path | None = None,
    vocabulary: Path | None = None,
    word_times: bool = False,
    vad: bool = True,
    corrector: str = "auto",
    denoise: bool = True,
    device: str = "auto",
    stream: BinaryIO | None = None,
) -> list[UserError]:
    """Write each file's transcript, in order, to a file in `out`, or else to the stream (stdout) in UTF-8.

    A folder stands for the recordings in it. Returns the errors of the files that could not be read.
    """
    if format not in FORMATS:
        raise UserError(f"The format must be one of {', '.join(FORMATS)}.")
    files = _files(audio)
    if len(files) > 1 and format in ("srt", "vtt") and out is None:
        raise UserError(f"Each recording needs its own {format} file. Give --out FOLDER.")
    targets = _targets(files, out, format) if out else []
    terms = read_terms(vocabulary) or None
    recognizer = Recognizer(
        _export(model),
        beam_size,
        vocabulary=terms,
        word_times=word_times,
        vad=vad,
        corrector=corrector,
        denoise=denoise,
        device=device,
    )
    results = recognizer.transcribe_all([file for file, _ in files], language)

    stream, errors = stream or sys.stdout.buffer, []
    # Lines on a terminal show the progress themselves.
    with progress("Transcribing", len(files), quiet=len(files) == 1 or (not out and stream.isatty())) as advance:
        for number, ((file, _), result) in enumerate(zip(files, results, strict=True)):
            if isinstance(result, UserError):
                errors.append(result)
                note(f"Skipped: {result}")
                text = render_error(result, file, format)
            else:
                text = render(result, file, format, named=len(files) > 1 and not out, term=bool(recognizer.vocabulary))
                if targets:
                    write_text(targets[number], text)
            if not targets:
                stream.write(text.encode(errors="backslashreplace"))
                stream.flush()
            advance("")
    return errors


def _export(model: Path | str) -> Path:
    if folder := exported(path := Path(model).expanduser()):
        return folder
    if (path / "adapter_config.json").is_file() or (path / "recipe.yaml").is_file():
        raise UserError(f"{model} has no export. Make one with: whisper-adapt export {model}")
    if path.is_file():
        raise UserError(f"{model} is a file. The model comes first: whisper-adapt transcribe MODEL AUDIO...")
    from .models import find_export

    return find_export(str(path.resolve()) if path.is_dir() else str(model), "int8")


def _files(audio: Sequence[Path | str]) -> list[tuple[str, Path]]:
    """Each recording as it was named, and its place below the folder that was named."""
    files = []
    for name in audio:
        if not (path := Path(name)).is_dir():
            files.append((str(name), Path(path.name)))
        elif found := find_media(path):
            files += [(str(file), file.relative_to(path)) for file in found]
        else:
            raise UserError(f"There is no recording in {name}.")
    return files


def _targets(files: Sequence[tuple[str, Path]], out: Path, format: str) -> list[Path]:
    targets = [out / place.with_suffix(f".{format}") for _, place in files]
    counts = Counter(str(target).casefold() for target in targets)
    problems = [f"{target} exists" for target in targets if target.exists()]
    problems += [f"{name} would be written twice" for name, count in counts.items() if count > 1]
    refuse("No file is overwritten. Give another --out, or fewer recordings:", problems)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{out} cannot be written to ({error.strerror}). Give another --out.") from None
    return targets
