"""`transcribe` on a pipe or the microphone: each utterance is written as soon as it ends."""

import signal
import sys
import threading
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..convert.served import load_recognizer
from ..core.live_audio import caught_up, microphone_audio, piped_audio
from ..pipeline.formats import LiveWriter, check_format, needs_word_times


def listen(
    model: Path | str,
    language: str | None = None,
    format: str = "txt",
    *,
    microphone: bool = False,
    partials: bool = False,
    **options: Any,
) -> None:
    """Write to stdout until the audio ends, or Ctrl+C is pressed. `options` go to the `Recognizer`.

    With `partials`, JSON has lines for those too. Text on a terminal always shows them, below the finished lines.
    """
    check_format(format)
    is_watched, stop = format == "txt" and sys.stdout.isatty(), threading.Event()
    chunks = caught_up(microphone_audio() if microphone else piped_audio(), stop)  # no audio is lost while it loads
    recognizer = load_recognizer(model, **options | needs_word_times(format))
    segments = recognizer.stream(chunks, language, partials=is_watched or (partials and format == "jsonl"))
    writer = LiveWriter(format, term=bool(recognizer.vocabulary), chosen=recognizer.correct.config.mode == "term")

    def finish(*_: object) -> None:
        """The first Ctrl+C lets what was said be finished."""
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, finish)
    if is_watched:
        with Live(console=Console(), auto_refresh=False, transient=True) as screen:
            for segment in segments:
                screen.update(Text(segment.text if segment.partial else "", "dim"), refresh=True)
                if not segment.partial:
                    screen.console.print(Text(writer.render(segment)), end="")
        return
    for text in writer.render_all(segments):
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
