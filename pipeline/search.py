"""Decoding a batch of windows into segments, with a fallback for those whose first hypothesis is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import regex

from ..core.text import cut_loops
from ..core.window import FRAME_RATE, FULL_FRAMES, HOP, MAX_LABEL_TOKENS, PRINTABLE_TOKENS, SAMPLE_RATE
from .backends.base import Backend, Hypothesis, States
from .excerpts import Excerpt
from .loops import agree, repeats, runs_away, without_loops
from .matching import words_of
from .options import DecodingOptions
from .scorers.base import combine
from .segment_times import read_timed_texts, speech_times, with_words
from .sound import cut_at_pauses
from .spotting import with_spotted
from .transcript import Segment
from .windows import SEGMENT_SECONDS, Window

TOKENS_A_SECOND = 12  # more than speech has in most scripts; it bounds the cost of a loop
MIN_TOKENS_A_SECOND = 2.2  # of speech. A fitted window with fewer may have stopped at the end of its first sentence
# Thresholds on the no-speech probability. Over the first, a tuned model's text is dropped. Over the second, it is
# if the VAD finds no speech either, and over the third, if its log-probability is under MIN_LOG_PROBABILITY.
NO_SPEECH_HIGH, NO_SPEECH_MEDIUM, NO_SPEECH_LOW = 0.6, 0.3, 0.1
MIN_LOG_PROBABILITY = -1.0  # a mean over the tokens, below which a hypothesis is in doubt, as in Whisper's own decoder
CONFIDENT_LOG_PROBABILITY = -0.6  # below this, a hypothesis needs the VAD's support
MIN_SKETCHED_LOG_PROBABILITY = -1.5  # above this, a true window made as many errors as a sketched one on validation
# Brief speech is unlike most training clips, so a fitted window's hypothesis needs a higher log-probability.
BRIEF_SECONDS, BRIEF_WORDS, MIN_BRIEF_LOG_PROBABILITY = 1.5, 3, -0.4
BLIP_SECONDS = 0.25  # the VAD finds this much speech in a knock; a word is longer
LONGEST_PART = 0.67  # of a window that is cut in two
HALLUCINATION_BEAM, HALLUCINATION_TOKENS = 8, 12
_CAPITALS = regex.compile(r"\p{Lu}{2}")

Decoded = list[Segment]  # of one window; their text keeps its leading space, and is empty where there is no speech
Hallucinations = dict[str, set[tuple[str, ...]]]  # by language: the words that the model writes where nothing is said


def token_limit(seconds: float) -> int:
    return min(int(TOKENS_A_SECOND * seconds) + 16, PRINTABLE_TOKENS)


def lacks_speech(window: Window) -> bool:
    """Whether the VAD finds no more than a blip of speech."""
    if (spoken := window.speech_seconds) is None:
        spoken = sum(end - start for start, end in window.excerpt.speech)
    return spoken <= BLIP_SECONDS


class Attempt(NamedTuple):
    """One decoding of a window."""

    window: Window
    language: str
    states: States  # of its batch
    best: Hypothesis
    text: str
    runs_away: bool  # whether the audio cannot hold the text
    disputed: bool = False  # whether another decoding did not confirm it


def _is_convincing(attempt: Attempt) -> bool:
    """Whether the hypothesis shows by itself that something was said."""
    return attempt.best.log_probability > CONFIDENT_LOG_PROBABILITY and not (attempt.runs_away or repeats(attempt.text))


@dataclass(frozen=True)
class Search:
    """Decodes windows, and decides which hypotheses to trust."""

    backend: Backend
    options: DecodingOptions
    hallucinations: Hallucinations  # filled as languages are met

    def sketch(self, window: Window) -> Window:
        """Return a 30 s window as a sketched one, where the backend has those and it would save time."""
        frames = None if window.fitted else self.backend.sketched_frames(window.excerpt.audio)
        return replace(window, frames=frames) if frames else window

    def decode(self, windows: Sequence[Window]) -> list[Decoded]:
        """Return each window's segments. The windows share their length and kind; with word times, there is one."""
        decoded, states = self._transcribed(windows)
        for row, segments in enumerate(decoded):
            if self.options.spotted and any(segment.text for segment in segments):
                segments[:] = with_spotted(segments, self.options.spotted, self.backend, states.window(row))
        return decoded

    def _transcribed(self, windows: Sequence[Window]) -> tuple[list[Decoded], States]:
        attempts = self._attempt(windows, windows[0].frames, timed=windows[0].timed)
        return [self._segments(self._spelled_out(attempt)) for attempt in attempts], attempts[0].states

    def _attempt(self, windows: Sequence[Window], filled: int, *, timed: bool) -> list[Attempt]:
        """The audio lies within the first `filled` frames of each window."""
        backend, options, frames = self.backend, self.options, windows[0].frames
        encode = partial(backend.encode, frames=frames, sketched=windows[0].sketched)
        states = encode([window.excerpt.audio for window in windows])
        languages = backend.detect(states, [window.languages for window in windows])
        prompts = [[*options.prompt, *backend.tokens.prefix(code, timed=timed)] for code in languages]
        steering = ([one.scorer(backend.tokens, code) for one in options.steering] for code in languages)
        scorers = [combine(own) for own in steering if own]
        limit = token_limit(filled / FRAME_RATE)
        attempts = []
        for row, best in enumerate(backend.generate(states, prompts, options.beam_size, limit, (), scorers)):
            window, text, ended = windows[row], backend.tokens.decode(best.tokens), len(best.tokens) < limit
            if not ended and not runs_away(text, window.excerpt.seconds, ended=False):
                # No loop, so a script that needs many tokens.
                alone = states if len(windows) == 1 else encode([window.excerpt.audio])
                own = slice(row, row + 1)
                (best,) = backend.generate(alone, prompts[own], options.beam_size, MAX_LABEL_TOKENS, (), scorers[own])
                text = backend.tokens.decode(best.tokens)
                ended = len(best.tokens) < MAX_LABEL_TOKENS - len(options.prompt)
            away = runs_away(text, window.excerpt.seconds, ended=ended)
            attempts.append(Attempt(window, languages[row], states, best, text, away))
        return attempts

    def _again(self, first: Attempt, window: Window) -> Attempt:
        """Decode the same audio and language in this window, with timestamps if it had none, and else without."""
        window = replace(window, languages=(first.language,))
        return self._attempt([window], len(window.excerpt.audio) // HOP, timed=not first.window.timed)[0]

    def _spelled_out(self, attempt: Attempt) -> Attempt:
        """Decode a 30 s window again with timestamps, if it had none and its text has a run of capitals.

        Without timestamps, Whisper joins letters that are spelled out into words, and misses some of them.
        """
        window = attempt.window
        if window.fitted or window.timed or self.options.is_draft or not _CAPITALS.search(attempt.text):
            return attempt
        second = self._again(attempt, window)
        return attempt if self._is_in_doubt(second) or self._is_silent(second) else second

    def _segments(self, first: Attempt) -> Decoded:
        chosen = None if self._is_silent(first) and not self._is_contested(first) else self._confirmed(first)
        if chosen is None:
            excerpt = first.window.excerpt
            return [Segment("", *excerpt.place(0, excerpt.seconds), first.language)]
        if chosen.runs_away and chosen.window.excerpt.seconds > SEGMENT_SECONDS:
            return self._in_parts(chosen.window.excerpt, chosen.language)
        return self._read(chosen)

    def _in_parts(self, excerpt: Excerpt, language: str) -> Decoded:
        """Decode the audio on each side of a pause. All that is said after a loop starts would else be lost."""
        seconds = excerpt.seconds
        _, cut = next(cut_at_pauses((0, seconds), excerpt.audio, excerpt.speech, LONGEST_PART * seconds))
        return self._padded(excerpt.before(cut), language) + self._padded(excerpt.after(cut), language)

    def _padded(self, excerpt: Excerpt, language: str) -> Decoded:
        (decoded,), _ = self._transcribed([self.sketch(Window(excerpt, FULL_FRAMES, False, (language,)))])
        return decoded

    def _confirmed(self, first: Attempt) -> Attempt | None:
        """Return the decoding to trust, or None for no speech. A doubtful one is repeated in a true 30 s window."""
        window = first.window
        if not self._is_in_doubt(first):
            return first
        if self.options.is_draft:
            return None if first.runs_away or self._lacks_speech(window) else first._replace(disputed=True)
        # Spotting finds terms in noise that hides them from the VAD, and needs the text only to keep its place.
        is_for_terms = self.options.for_terms and window.fitted
        if is_for_terms and words_of(first.text) and not (first.runs_away or repeats(first.text)):
            return first._replace(disputed=True)
        second = self._again(first, replace(window, frames=FULL_FRAMES, fitted=False))
        is_unheard = not is_for_terms and self._lacks_speech(window)
        if self._is_silent(second):
            is_speech = first.best.no_speech <= NO_SPEECH_LOW and not is_unheard and words_of(first.text)
            return first._replace(disputed=True) if is_speech else None
        if is_unheard and not any(_is_convincing(attempt) for attempt in (first, second)):
            return None
        if second.runs_away:
            return first._replace(disputed=True)
        is_sound = not (first.runs_away or repeats(first.text)) and words_of(first.text)
        if is_sound and max(first.best.log_probability, second.best.log_probability) < MIN_LOG_PROBABILITY:
            return first  # the full window knows no better
        if first.runs_away or not repeats(second.text):
            return second
        # Both repeat, so the speaker did. A full window with timestamps counts the repeats best.
        agreed = agree(first.text, second.text)
        better = second if not window.timed or (not agreed and len(second.text) < len(first.text)) else first
        return better._replace(disputed=not agreed)

    def _is_contested(self, attempt: Attempt) -> bool:
        """Whether a fitted window gave no usable text, though the VAD finds speech and the model agrees."""
        window = attempt.window
        is_denied = attempt.best.no_speech > NO_SPEECH_HIGH
        return window.fitted and self.options.vad and not is_denied and not self._lacks_speech(window)

    def _is_in_doubt(self, attempt: Attempt) -> bool:
        window, best, text = attempt.window, attempt.best, attempt.text
        if not window.fitted:
            is_unsure = window.sketched and best.confidence < MIN_SKETCHED_LOG_PROBABILITY
            return is_unsure or attempt.runs_away or cut_loops(text) != text
        is_brief = window.excerpt.seconds < BRIEF_SECONDS or len(words_of(text)) <= BRIEF_WORDS
        if attempt.runs_away or repeats(text) or not words_of(text):
            return True
        if len(best.tokens) < MIN_TOKENS_A_SECOND * (window.speech_seconds or 0):
            return True
        if best.confidence < (MIN_BRIEF_LOG_PROBABILITY if is_brief else MIN_LOG_PROBABILITY):
            return True
        is_weak = is_brief or best.no_speech > NO_SPEECH_LOW or best.log_probability < CONFIDENT_LOG_PROBABILITY
        return is_weak and self._lacks_speech(window)

    def _is_silent(self, attempt: Attempt) -> bool:
        """Whether there is no speech. The VAD misses speech in noise, so it counts only if the model doubts too."""
        window, best = attempt.window, attempt.best
        unsure = best.log_probability < MIN_LOG_PROBABILITY
        # A beam search never returns nothing, so its text on noise is no evidence of speech.
        if self.options.fitted_seconds:  # then we trained it, and it has learnt to predict the no-speech token
            denied = best.no_speech > NO_SPEECH_HIGH or (best.no_speech > NO_SPEECH_LOW and unsure)
            return denied or not attempt.text or (best.no_speech > NO_SPEECH_MEDIUM and self._lacks_speech(window))
        if not attempt.text or (best.no_speech > NO_SPEECH_HIGH and unsure):
            return True
        doubted = best.no_speech > NO_SPEECH_MEDIUM or unsure or attempt.runs_away or not words_of(attempt.text)
        return self._lacks_speech(window) and (doubted or self._is_hallucination(attempt))

    def _lacks_speech(self, window: Window) -> bool:
        """Whether the VAD is in use, and finds no speech."""
        return self.options.vad and lacks_speech(window)

    def _is_hallucination(self, attempt: Attempt) -> bool:
        """Whether the model writes the same for silence or hiss. Some models never predict no speech."""
        backend, language = self.backend, attempt.language
        if language not in self.hallucinations:
            hiss = np.random.default_rng(0).normal(0, 0.02, 5 * SAMPLE_RATE).astype(np.float32)
            prompts = [backend.tokens.prefix(language, timed=False)] * 2
            states = backend.encode([0 * hiss, hiss], FULL_FRAMES)
            found = backend.generate(states, prompts, HALLUCINATION_BEAM, HALLUCINATION_TOKENS)
            texts = (tokens for one in found for tokens in (one.tokens, *(other for other, _ in one.others)))
            self.hallucinations[language] = {words_of(backend.tokens.decode(tokens)) for tokens in texts}
        return words_of(cut_loops(attempt.text)) in self.hallucinations[language]

    def _read(self, attempt: Attempt) -> Decoded:
        """Turn a hypothesis into timed segments, and decode any rest of the window that it left undone."""
        window, language, best = attempt.window, attempt.language, attempt.best
        excerpt, seconds = window.excerpt, window.excerpt.seconds
        stretches, resume = read_timed_texts(best.tokens, self.backend.tokens, seconds)
        if looped := attempt.runs_away and bool(stretches):
            text = without_loops("".join(text for text, _, _ in stretches), seconds)
            stretches, resume = [(text, stretches[0][1], seconds)], None
        doubtful = attempt.disputed or best.log_probability < MIN_LOG_PROBABILITY
        times = speech_times(window, [(start, end) for _, start, end in stretches], vad=self.options.vad)
        segment = partial(Segment, looped=looped, doubtful=doubtful, log_probability=best.log_probability)
        segments = [segment(text, *span, language) for (text, _, _), span in zip(stretches, times, strict=True)]
        if len(segments) == 1 and not looped and resume is None:
            others = ((self.backend.tokens.decode(tokens), odds) for tokens, odds in best.others)
            sound = tuple((text, odds) for text, odds in others if text and without_loops(text, seconds) == text)
            segments[0] = replace(segments[0], alternatives=sound)
        if self.options.word_times and segments:
            segments = with_words(segments, excerpt, self.backend, attempt.states)
        return segments if resume is None else segments + self._padded(excerpt.after(resume), language)
