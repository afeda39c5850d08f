"""Live audio from a pipe or a microphone, as chunks of 16 kHz mono samples."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from .audio import Audio, AudioStream, resampled_stream, to_mono
from .container import Pipe
from .errors import UserError
from .progress import note

BACKLOG = 2000  # chunks that are read ahead, before their source has to wait
MICROPHONE_SECONDS = 0.032  # in a chunk
POLL_SECONDS = 0.1


def piped_audio() -> Iterator[Audio]:
    """Yield the standard input's audio as it arrives."""
    yield from (stream := AudioStream(Pipe(), block_seconds=0)).mono()
    for warning in stream.warnings():
        note(f"Warning: {warning}")


def microphone_audio() -> Iterator[Audio]:
    """Yield what the system's default input records, without end."""
    try:
        import sounddevice
    except ImportError:
        raise UserError("The microphone needs an extra: pip install '.[microphone]'") from None
    except OSError:
        raise UserError("The microphone needs PortAudio. On Debian or Ubuntu: apt install libportaudio2") from None
    try:
        with sounddevice.InputStream(channels=1, dtype="float32", latency="high") as microphone:
            note("Listening. Ctrl+C stops.")

            def chunks() -> Iterator[Audio]:
                while True:
                    samples, overflowed = microphone.read(round(MICROPHONE_SECONDS * microphone.samplerate))
                    if overflowed:
                        note("Warning: some audio was lost, as this machine cannot keep up. Try --beam-size 1.")
                    yield to_mono(samples.T)

            yield from resampled_stream(chunks(), microphone.samplerate)
    except sounddevice.PortAudioError as error:
        raise UserError(f"The system's default microphone cannot be used ({error}).") from None


def caught_up(chunks: Iterable[Audio], stop: threading.Event) -> Iterator[Audio]:
    """Start to read chunks in a thread. Each step gives all that have arrived as one, until `stop` is set."""
    arrived: queue.Queue[Audio] = queue.Queue(BACKLOG)
    errors: list[Exception] = []

    def read() -> None:
        try:
            for chunk in chunks:
                arrived.put(chunk)
                if stop.is_set():
                    return
        except Exception as error:
            errors.append(error)
        finally:
            stop.set()

    def gathered() -> Iterator[Audio]:
        is_last = False
        while not is_last:
            is_last = stop.is_set()
            with suppress(queue.Empty):
                waiting = [arrived.get(not is_last, POLL_SECONDS)]
                yield np.concatenate(waiting + [arrived.get() for _ in range(arrived.qsize())])
        if errors:
            raise errors[0]

    threading.Thread(target=read, daemon=True).start()
    return gathered()
