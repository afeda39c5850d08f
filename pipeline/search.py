"""From a batch of windows to their segments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import regex

from ..core.text import QUICK_SPEECH, UNSPACED, cut_loops, too_fast
from ..core.window import FRAME_RATE, MAX_LABEL_TOKENS, PRINTABLE_TOKENS
from .engine import Engine, Hypothesis, States
from .spotter import Spotter
from .transcript import Segment, Word
from .vad import find_speech
from .windows import Window

TOKENS_A_SECOND = 12  # more than speech has in most scripts; it bounds the cost of a loop
NO_SPEECH, UNSURE = 0.6, -1.0  # Whisper's own test for silence: a probability, and a mean log-probability
DOUBT = 0.1  # the probability of no speech from which a tuned model's text needs more evidence
MIN_WORD = 0.1  # seconds
MIN_RESUME = 0.5  # seconds that must lie on each side of the point from which a window is decoded again

Decoded = list[Segment]  # of one window; their text keeps its leading space
Stretch = tuple[str, float, float]  # text with its leading space, and its times in the window


def token_limit(seconds: float) -> int:
    return min(int(TOKENS_A_SECOND * seconds) + 16, PRINTABLE_TOKENS)


@dataclass(frozen=True)
class Search:
    engine: Engine
    beam_size: int
    prompt: list[int]  # goes before the start token
    vad: bool
    knows_silence: bool  # whether the model was trained to say that there is no speech
    word_times: bool
    spot: Spotter | None = None

    def decode(self, windows: Sequence[Window]) -> list[Decoded]:
        """The windows have the same length and kind. With word times, there is one."""
        engine, first = self.engine, windows[0]
        states = engine.encode([window.excerpt.audio for window in windows], first.frames)
        languages = engine.detect(states, [window.languages for window in windows])
        prompts = [[*self.prompt, *engine.tokens.prefix(code, timed=not first.fitted)] for code in languages]
        limit = token_limit(first.frames / FRAME_RATE)
        decoded = []
        for row, best in enumerate(engine.generate(states, prompts, self.beam_size, limit)):
            window, text = windows[row], engine.tokens.decode(best.tokens)
            if len(best.tokens) >= limit and _tamed(text, window.excerpt.seconds) == text:
                # No loop, so a script that needs many tokens.
                alone = states if len(windows) == 1 else engine.encode([window.excerpt.audio], window.frames)
                (best,) = engine.generate(alone, [prompts[row]], self.beam_size, MAX_LABEL_TOKENS)
            silent = not text or self._is_silent(window, best)
            decoded.append([] if silent else self._read(window, languages[row], best, states))
        if self.spot and first.fitted:
            for segments, own in zip(decoded, engine.as_array(states), strict=True):
                segments[:] = [replace(one, spotted=self.spot(own)) for one in segments]
        return decoded

    def _is_silent(self, window: Window, best: Hypothesis) -> bool:
        """The VAD misses speech in loud noise, so it does not overrule a tuned model that is sure."""
        doubtful, unsure = not self.knows_silence or best.no_speech > DOUBT, best.log_probability < UNSURE
        # A beam search never returns nothing, so its text on noise is no evidence of speech.
        unheard = best.no_speech > NO_SPEECH
        if (unheard or (doubtful and unsure)) if self.knows_silence else (unheard and unsure):
            return True
        return self.vad and doubtful and not window.screened and not find_speech(window.excerpt.audio)

    def _read(self, window: Window, language: str, best: Hypothesis, states: States) -> Decoded:
        excerpt = window.excerpt
        stretches, resume = self._stretches(best.tokens, excerpt.seconds)
        printed = "".join(text for text, _, _ in stretches)
        if looped := (text := _tamed(printed, excerpt.seconds)) != printed:
            stretches, resume = [(text, stretches[0][1], excerpt.seconds)], None
        segments = [
            Segment(text, *excerpt.place(start, end), language, looped=looped, log_probability=best.log_probability)
            for text, start, end in stretches
        ]
        if len(segments) == 1 and not looped and resume is None:
            others = ((self.engine.tokens.decode(tokens), odds) for tokens, odds in best.others)
            sound = tuple((text, odds) for text, odds in others if text and _tamed(text, excerpt.seconds) == text)
            segments[0] = replace(segments[0], alternatives=sound)
        if self.word_times and segments:
            segments = list(self._timed(segments, window, states))
        if resume is None:
            return segments
        (rest,) = self.decode([Window(excerpt.after(resume), False, (language,))])
        return segments + rest

    def _stretches(self, tokens: list[int], seconds: float) -> tuple[list[Stretch], float | None]:
        """The text between timestamps; and the time from which the model left the window undone, if it did."""
        vocabulary = self.engine.tokens
        stretches: list[Stretch] = []
        pending: list[int] = []
        start, opened = 0.0, False
        for token in tokens:
            if (time := vocabulary.seconds(token)) is None:
                pending.append(token)
                continue
            opened = not pending
            if pending:
                stretches.append((vocabulary.special.decode(pending), start, min(time, seconds)))
            pending, start = [], min(time, seconds)
        resume = stretches[-1][2] if stretches and opened else 0.0
        if undone := MIN_RESUME <= resume <= seconds - MIN_RESUME:
            pending = []
        stretches.append((vocabulary.special.decode(pending), start, seconds))
        return [stretch for stretch in stretches if stretch[0].strip()], resume if undone else None

    def _timed(self, segments: list[Segment], window: Window, states: States) -> Iterator[Segment]:
        """The segments with their words, and with those words' times as their own."""
        excerpt, encode = window.excerpt, self.engine.tokens.special.encode
        tokens = [token for segment in segments for token in encode(segment.text)][:MAX_LABEL_TOKENS]
        words = self.engine.align(states, excerpt.audio, segments[0].language, tokens)
        if words and (speech := find_speech(excerpt.audio)):  # the first word is given all the silence before it
            words[0] = words[0]._replace(start=max(words[0].start, min(speech[0][0], words[0].end - MIN_WORD)))
        ends = list(accumulate(len(word.text) for word in words))
        reached = 0
        for segment in segments:
            first, reached = reached, reached + len(segment.text)
            own = (word for word, end in zip(words, ends, strict=True) if first < end <= reached)
            placed = tuple(map(excerpt.place_word, _with_punctuation(own)))
            yield replace(segment, start=placed[0].start, end=placed[-1].end, words=placed) if placed else segment


def _tamed(text: str, seconds: float) -> str:
    """Without loops, including those that drift, and so never quite repeat."""
    text = cut_loops(text)
    return text[: round(QUICK_SPEECH * seconds)] if too_fast(text, seconds) else text


def _with_punctuation(words: Iterator[Word]) -> list[Word]:
    """Each mark joined to its word, which keeps its own times."""
    joined: list[Word] = []
    for word in words:
        mark = not regex.search(r"\w", word.text)
        if not joined or word.text[0].isspace():
            joined.append(word)
        elif not regex.search(r"\w", joined[-1].text):
            joined[-1] = word._replace(text=joined[-1].text + word.text)
        elif mark:
            joined[-1] = joined[-1]._replace(text=joined[-1].text + word.text)
        elif not regex.match(UNSPACED, word.text):  # the rest of "cross-checked" or "118.7"
            joined[-1] = Word(joined[-1].text + word.text, joined[-1].start, word.end)
        else:
            joined.append(word)
    return joined
