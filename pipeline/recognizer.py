"""Speech to text with an export, offline."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..core.audio import Audio
from ..core.errors import UserError
from ..core.hardware import cores
from ..core.languages import language_code
from ..core.window import SAMPLE_RATE
from .backends.choice import DEVICES
from .batching import ahead, thread_pool
from .correctors import METHOD_NAMES, load_corrector
from .correctors.plain import Plain
from .correctors.spotter import Spotter
from .denoiser import Denoiser
from .dispatch import decode_batch, decode_in_order
from .endpointing import Endpointer, Utterance
from .families import WhisperFamily, load_family
from .live import live_segments
from .manifest import DENOISER_FILE, Manifest, export_in, required_files, verify_files
from .options import BEAM_SIZE, DecodingOptions
from .scorers.terms import TermList
from .scorers.text import DomainText
from .search import Decoded
from .slots import with_slots
from .sources import Source, count_channels, read_chunks, read_pieces
from .spellings import SpottedTerms
from .transcript import Segment, Transcript
from .vad import Span
from .vocabulary import Term
from .windows import Window, cut_windows

MAX_BEAM_SIZE = 50
ANY = "any"  # as a language: detect it among all of Whisper's
PIECE_SECONDS = 120  # of a long recording are read at a time

Language = str | Sequence[str] | None


class Finished(NamedTuple):
    """Marks the end of a source that could be read."""

    languages: tuple[str, ...]  # the candidates for its language
    warnings: tuple[str, ...]


Ending = Finished | UserError  # follows a source's windows in the stream


class Recognizer:
    """Transcribes with an export, or with a run's export. A source's text does not depend on the other sources.

    `text` and `vocabulary` steer the beam search towards the domain's sentences and terms. `text` is a list of
    sentences, a file with one on each line, or a grammar. Unset, the export's own are used, if it serves any.
    With `channels`, each is transcribed apart, and the segments of all are put in the order of their starts.
    Without `vad`, all of the audio is decoded, and only the model says where there is no speech.
    `corrector` and `denoise` default to what validation chose. The export's corrector knows only its own terms.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        beam_size: int = BEAM_SIZE,
        *,
        vocabulary: Sequence[str | Term] | None = None,
        text: str | os.PathLike[str] | Sequence[str] | None = None,
        word_times: bool = False,
        channels: bool = False,
        vad: bool = True,
        corrector: str = "auto",
        denoise: bool = True,
        device: str = "auto",
    ) -> None:
        if (folder := export_in(Path(model).expanduser())) is None:
            raise UserError(f"{model} is neither an export nor a finished run. `whisper-adapt export` makes one.")
        if missing := [name for name in required_files(folder) if not (folder / name).is_file()]:
            raise UserError(f"{folder} has no {missing[0]}. Copy all of the export's files, or export it again.")
        if not 1 <= beam_size <= MAX_BEAM_SIZE:
            raise UserError(f"The beam size must be from 1 to {MAX_BEAM_SIZE}.")
        if device not in DEVICES:
            raise UserError(f"The device must be one of {', '.join(DEVICES)}.")
        if corrector not in ("auto", *METHOD_NAMES):
            raise UserError(f"The corrector must be one of auto, {', '.join(METHOD_NAMES)}.")
        if isinstance(vocabulary, str):
            raise UserError("The vocabulary must be a list of terms.")
        self.folder, self.device = folder, device
        self.manifest = manifest = Manifest.read(folder)
        verify_files(folder)
        self.family = load_family(folder, manifest, device)
        given = [Term(term) if isinstance(term, str) else term for term in vocabulary or ()]
        self.vocabulary = manifest.vocabulary if vocabulary is None else given
        config = manifest.correction_for(self.vocabulary)
        if corrector == "auto":
            corrector = manifest.corrector if config == manifest.correction else Plain.name
        self.correct = load_corrector(corrector, folder, self.vocabulary, config, device)
        options = DecodingOptions(
            beam_size=beam_size,
            vad=vad,
            word_times=word_times,
            channels=channels,
            fitted_seconds=manifest.fitted_seconds,
            prompt=self.family.prompt(self.vocabulary) if manifest.prompted else (),
            denoiser=Denoiser(folder / DENOISER_FILE, manifest.denoiser) if denoise and manifest.denoiser else None,
            # Where the spotter was calibrated, so were the other methods, on the same decodings.
            for_terms=self.correct.reads_scores or Spotter.name in config.rules,
            spotted=SpottedTerms(self.vocabulary) if self.correct.reads_scores else None,
        )
        weight = manifest.vocabulary_weight or float(bool(given))
        terms = TermList(self.vocabulary, weight) if self.vocabulary and weight else None
        sentences = self.correct.steering
        if text is not None:
            sentences = replace(DomainText.of(text, self.vocabulary), is_learnt=config.text_is_learnt)
        self.options = options.steered(terms, sentences)

    @property
    def whisper(self) -> WhisperFamily:
        """The model, for work that only Whisper can do."""
        if not isinstance(self.family, WhisperFamily):
            raise UserError(f"{self.folder} holds a CTC model, and this needs a Whisper.")
        return self.family

    def add_stand_ins(self, stand_ins: Mapping[str, str]) -> None:
        """Give tokens to languages that Whisper lacks. A CTC model needs none."""
        if isinstance(self.family, WhisperFamily):
            self.family.tokens.add_stand_ins(stand_ins)

    def transcribe(self, source: Source, language: Language = None, *, sample_rate: int = SAMPLE_RATE) -> Transcript:
        """Transcribe a file or an array of any length.

        `language` is a code, several, or "any". Unset, it is detected among those that the model was trained on.
        """
        (result,) = self.transcribe_all([source], language, sample_rate=sample_rate)
        if isinstance(result, UserError):
            raise result
        return result

    def transcribe_all(
        self,
        sources: Iterable[Source],
        language: Language = None,
        *,
        sample_rate: int = SAMPLE_RATE,
        options: DecodingOptions | None = None,
    ) -> Iterator[Transcript | UserError]:
        """Yield each source's transcript in order, or the error that says why it cannot be read.

        `options` replace the recognizer's own for this call.
        """
        if isinstance(sources, str | os.PathLike):
            raise UserError("transcribe_all takes a list of sources. For one, call transcribe.")
        return self._transcribe(sources, self.candidates(language), sample_rate, options or self.options)

    def candidates(self, language: Language) -> tuple[str, ...]:
        """Return the languages among which to detect. An empty tuple stands for all of Whisper's."""
        given = language.split(",") if isinstance(language, str) else language or self.manifest.languages
        is_any = [name.strip().lower() for name in given] == [ANY]
        return self.family.candidates([] if is_any else [*dict.fromkeys(map(language_code, given))])

    def stream(
        self,
        chunks: Iterable[NDArray[Any]],
        language: Language = None,
        *,
        sample_rate: int = SAMPLE_RATE,
        partials: bool = True,
    ) -> Iterator[Segment]:
        """Transcribe consecutive arrays as they come, and yield an utterance's segments at the pause that ends it.

        Before that, `partial` segments give its text so far. Each is replaced by the next segment.
        """
        if self.options.channels or not self.options.vad:
            raise UserError("Live audio is cut by the VAD, and its channels are mixed. Neither can be changed.")
        languages = self.candidates(language)
        self.family.backend(languages, self.options, many=False).warm_up()

        def decode(utterance: Utterance, options: DecodingOptions) -> Transcript:
            search = self.family.search(languages, options, many=False)
            windows = self._cut(utterance.audio, utterance.origin, languages, options, utterance.speech)
            parts = [part for window in windows for part in decode_batch(search, [search.sketch(window)])]
            return self.transcript_of(parts, Finished(languages, ()))

        endpointer = Endpointer(self.family.fitted_seconds(languages, self.options))
        return live_segments(read_chunks(chunks, sample_rate), endpointer, decode, self.options, partials=partials)

    def _transcribe(
        self, sources: Iterable[Source], languages: tuple[str, ...], sample_rate: int, options: DecodingOptions
    ) -> Iterator[Transcript | UserError]:
        def opened(source: Source) -> Iterator[Window | Ending]:
            items = self.windows(source, sample_rate, languages, options)
            return chain([next(items)], items)

        with thread_pool(cores()) as readers:
            items = chain.from_iterable(ahead(opened, sources, readers, min(cores(), 8)))
            first = list(islice(items, 3))
            search = self.family.search(languages, options, many=len(first) > 2)
            parts: list[Decoded] = []
            for result in decode_in_order(chain(first, items), search):
                if isinstance(result, list):
                    parts.append(result)
                else:
                    yield result if isinstance(result, UserError) else self.transcript_of(parts, result)
                    parts = []

    def transcript_of(self, parts: Sequence[Decoded], ending: Finished) -> Transcript:
        """Join and correct the segments of a source's windows."""
        return with_slots(self.correct(_join(parts, ending)), self.correct.matchers)

    def windows(
        self, source: Source, sample_rate: int, languages: tuple[str, ...], options: DecodingOptions
    ) -> Iterator[Window | Ending]:
        """Yield a source's windows, a channel at a time, and then its ending."""
        warnings: list[str] = []
        try:
            for channel in range(count_channels(source)) if options.channels else [None]:
                own, number = languages, None if channel is None else channel + 1
                for origin, audio in read_pieces(source, PIECE_SECONDS, sample_rate, warnings, channel):
                    windows = self._cut(audio, origin, languages, options)
                    spoken = [window for window in windows if window.speech_seconds != 0]
                    if not own and spoken and (origin or len(windows) > 1):
                        # With a hundred to choose from, some windows would stray: the first speech decides.
                        own = self.family.detect(spoken[0].excerpt.audio, options)
                    yield from (replace(window, languages=own, channel=number) for window in windows)
        except UserError as error:
            yield error
        else:
            yield Finished(own, tuple(dict.fromkeys(warnings)))

    def _cut(
        self,
        audio: Audio,
        origin: float,
        languages: tuple[str, ...],
        options: DecodingOptions,
        speech: Sequence[Span] | None = None,
    ) -> list[Window]:
        return cut_windows(
            options.denoiser(audio) if options.denoiser else audio,
            origin,
            self.family.fitted_seconds(languages, options),
            languages,
            vad=options.vad,
            for_terms=self.manifest.correction.mode == "term" or any(term.slot for term in self.vocabulary),
            in_turns=options.channels,
            speech=speech,
        )


def _join(parts: Sequence[Decoded], ending: Finished) -> Transcript:
    """Join the segments of a source's windows into its transcript."""
    segments, languages = [segment for part in parts for segment in part if segment.text], ending.languages
    if any(segment.channel for segment in segments):
        segments.sort(key=lambda segment: segment.start)
    characters: Counter[str] = Counter()
    for segment in segments:
        characters[segment.language] += len(segment.text)
    return Transcript(
        "".join(segment.text for segment in segments).strip(),
        max(characters, key=characters.__getitem__, default=languages[0] if len(languages) == 1 else None),
        tuple(replace(segment, text=segment.text.strip()) for segment in segments),
        skipped=tuple((one.start, one.end) for part in parts for one in part if not one.text),
        warnings=ending.warnings,
    )
