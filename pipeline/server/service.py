"""Transcribing the uploads of many clients with one recognizer."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from ...core.audio import audio_seconds
from ...core.container import Upload
from ...core.errors import UserError
from ...core.window import SAMPLE_RATE
from ..dispatch import SharedBatches
from ..families import WhisperFamily
from ..options import DecodingOptions
from ..recognizer import Finished, Recognizer
from ..scorers.terms import TermList
from ..search import Decoded
from ..transcript import Transcript
from ..vocabulary import Term, prompt_of_text
from .protocol import Parameters, Refusal

MAX_HOURS = 12  # of audio in one upload
PENDING_WINDOWS = 4  # of one upload, for each replica, so that a long one does not hold up the rest


class Service:
    """The model is loaded at once, so that no client waits for that."""

    def __init__(self, recognizer: Recognizer, language: str | None = None) -> None:
        self.recognizer, self._language = recognizer, language
        backend = recognizer.family.backend(recognizer.candidates(language), recognizer.options, many=True)
        backend.warm_up()
        self._batches = SharedBatches(ThreadPoolExecutor(backend.replicas))
        self._pending = PENDING_WINDOWS * backend.replicas

    def transcribe(self, upload: Upload, asked: Parameters, abandoned: threading.Event) -> tuple[Transcript, float]:
        """Return the transcript and the audio's seconds. The work stops soon after `abandoned` is set."""
        recognizer, options = self.recognizer, self._options(asked)
        languages = recognizer.candidates(asked.language or asked.languages or self._language)
        if (seconds := audio_seconds(upload)) > 3600 * MAX_HOURS:
            raise Refusal(400, f"The audio is over {MAX_HOURS} hours long. Send it in parts.", "audio_too_long", "file")
        search, parts = recognizer.family.search(languages, options, many=True), list[Decoded]()
        pending: deque[Future[Decoded]] = deque()
        try:
            for item in recognizer.windows(upload, SAMPLE_RATE, languages, options):
                if abandoned.is_set():
                    break
                if isinstance(item, UserError):
                    raise item
                if isinstance(item, Finished):
                    return recognizer.transcript_of(parts + [one.result() for one in pending], item), seconds
                pending.append(self._batches.submit(search, item))
                if len(pending) > self._pending:
                    parts.append(pending.popleft().result())
            raise Refusal(400, "The client has gone.")
        finally:
            for one in pending:
                one.cancel()

    def _options(self, asked: Parameters) -> DecodingOptions:
        family, options = self.recognizer.family, replace(self.recognizer.options, word_times=asked.needs_word_times)
        if asked.prompt and isinstance(family, WhisperFamily):
            options = replace(options, prompt=prompt_of_text(asked.prompt, family.tokens))
        terms = [Term(keyword.strip()) for keyword in asked.keywords if keyword.strip()]
        return options.steered(TermList(terms) if terms else None)
