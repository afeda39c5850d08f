"""Where each sentence of a transcript starts and ends, or that it cannot be found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from .letters import align
from .recognition import Recognition

MIN_MATCHED_SHARE = 0.35  # of a sentence's letters, from which it is found
MIN_MATCHED_LETTERS = 5  # fewer can match anywhere, unless their neighbours match too
MIN_RELIABLE_LETTERS, MIN_RELIABLE_SHARE = 15, 0.15  # matched in long runs, that confirm a row of found sentences
MAX_SENTENCE = 20.0  # seconds; a longer one is cut at its pauses, to leave room for margins and changes of speed
GAP_LETTERS = 40  # unmatched letters in a row, or
GAP_SECONDS = 2.5  # seconds of speech with no text, that cut a sentence in two
BRIDGE_SECONDS = 8.0  # of misheard speech between found sentences, that are still taken on their length alone
STRAY_SECONDS = 1.0  # of speech between two sentences, from which they do not follow each other
SNAP_SECONDS = 0.6  # of speech between an estimated boundary and a pause, up to which the pause is taken
MARGIN = 0.25  # seconds of a pause that are kept beside a sentence


@dataclass
class Timed:
    words: list[str]
    start: float = 0.0  # seconds into the file
    end: float = 0.0
    aligned: bool = False
    follows: bool = False  # whether no other speech lies between the sentence before and this one


class _SpeechClock:
    """Time that runs only while someone speaks, in which text has a steady pace and each pause is a point."""

    def __init__(self, recognition: Recognition, start: float, end: float) -> None:
        spans = np.array(recognition.speech)
        self.marks = np.concatenate([[0], np.cumsum(spans[:, 1] - spans[:, 0])])  # one for each pause
        self.pauses = np.concatenate([[start], spans.ravel(), [end]]).reshape(-1, 2)
        self._real, self._spoken = spans.ravel(), np.repeat(self.marks, 2)[1:-1]

    def spoken(self, times: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(times, self._real, self._spoken))

    def pause_between(self, low: float, high: float) -> float:
        """The seconds of the longest pause between two moments."""
        first, last = np.searchsorted(self.marks, [low, high])
        return float(np.diff(self.pauses[first:last]).max(initial=0))

    def cut(self, one: float, other: float) -> tuple[float, float]:
        """The real times at which one sentence ends and the next starts, from two estimates of the moment."""
        middle, reach = (one + other) / 2, SNAP_SECONDS + abs(one - other) / 2
        first, last = np.searchsorted(self.marks, [middle - reach, middle + reach])
        if first == last:
            time = float(np.interp(middle, self._spoken, self._real))
            return time, time
        lengths = np.diff(self.pauses[first:last])[:, 0]
        best = first + int(np.argmax(np.sqrt(lengths.clip(0, 1.5)) - np.abs(self.marks[first:last] - middle) / reach))
        start, end = self.pauses[best].tolist()
        margin = min(MARGIN, (end - start) / 2)
        return start + margin, end - margin


@dataclass
class _Piece:
    """Words from `first` up to `last`, with estimates on the speech clock of when they start and end."""

    first: int
    last: int
    start: float = 0.0
    end: float = 0.0
    found: bool = False


class _Placer:
    def __init__(self, words: Sequence[str], recognition: Recognition, clock: _SpeechClock) -> None:
        alignment = align(words, recognition.words)
        self.words, self.clock, self.offsets, self.reliable = words, clock, alignment.offsets, alignment.reliable
        self.matched = np.flatnonzero(~np.isnan(alignment.times))  # the letters that were matched
        self.when = np.maximum.accumulate(clock.spoken(alignment.times[self.matched]))
        steps, seconds = np.diff(self.matched), np.diff(self.when)
        steady = (steps < GAP_LETTERS / 4) & (seconds < GAP_SECONDS / 2)
        self.pace = max(float(seconds[steady].sum() / max(1, steps[steady].sum())), 0.01)  # seconds a letter

    def pieces(self, first: int, last: int) -> Iterator[_Piece]:
        """A sentence, cut where text or speech is missing from it, and until no piece is too long."""
        low, high = np.searchsorted(self.matched, self.offsets[[first, last]])
        letters, when = self.matched[low:high], self.when[low:high]
        if not len(letters):
            yield _Piece(first, last)
            return
        head, tail = letters[0] - self.offsets[first], self.offsets[last] - 1 - letters[-1]
        piece = _Piece(first, last, when[0] - (head + 0.5) * self.pace, when[-1] + (tail + 0.5) * self.pace)
        if cuts := self._cuts(piece, letters, when):
            for start, end in pairwise([first, *cuts, last]):
                yield from self.pieces(start, end)
            return
        size = self.offsets[last] - self.offsets[first]
        is_distinctive = len(letters) >= MIN_MATCHED_LETTERS or self.reliable[letters].all()
        enough = len(letters) >= MIN_MATCHED_SHARE * size and is_distinctive
        piece.found = bool(enough) and self.is_steady(piece, size)
        yield piece

    def is_steady(self, piece: _Piece, letters: int) -> bool:
        """Whether the text could be said in the time."""
        return 0.4 * letters * self.pace - 0.3 <= piece.end - piece.start <= 2.2 * letters * self.pace + 1.0

    def _cuts(self, piece: _Piece, letters: np.ndarray, when: np.ndarray) -> list[int]:
        word = np.searchsorted(self.offsets, letters, side="right") - 1  # of each matched letter
        edges = np.concatenate([[self.offsets[piece.first]], letters, [self.offsets[piece.last]]])
        unmatched = np.diff(edges)
        extra = np.concatenate([[0], np.diff(when) - 1.5 * self.pace * unmatched[1:-1], [0]])
        before, after = np.concatenate([[piece.first - 1], word]), np.concatenate([word, [piece.last]])
        gaps = np.flatnonzero((unmatched >= GAP_LETTERS) | (extra >= GAP_SECONDS))
        borders = {border for gap in gaps for border in (before[gap] + 1, after[gap])}
        if cuts := sorted(border for border in borders if piece.first < border < piece.last):
            return cuts
        start, end = self.clock.cut(piece.start, piece.start)[1], self.clock.cut(piece.end, piece.end)[0]
        joints = np.flatnonzero(np.diff(word) == 1)  # between two words that were both matched
        if end - start <= MAX_SENTENCE or not len(joints):
            return []
        pauses = np.array([self.clock.pause_between(when[joint], when[joint + 1]) for joint in joints])
        commas = np.array([not self.words[word[joint]][-1].isalnum() for joint in joints])
        central = 1 - np.abs(2 * joints / len(letters) - 1)
        reliable = np.diff(letters)[joints] == 1
        merits = (pauses.clip(0, 1.5) + 0.3 * commas + 0.01) * (0.5 + reliable) * (0.2 + central)
        return [word[joints[np.argmax(merits)]] + 1]

    def confirm(self, pieces: Sequence[_Piece]) -> None:
        """Give up sentences that were found close together, if between them they have no more than chance gives."""
        runs: list[list[_Piece]] = []
        for piece in (piece for piece in pieces if piece.found):
            if not runs or self.offsets[piece.first] - self.offsets[runs[-1][-1].last] >= GAP_LETTERS / 2:
                runs.append([])
            runs[-1].append(piece)
        for run in runs:
            reliable = self.reliable[self.offsets[run[0].first] : self.offsets[run[-1].last]]
            for piece in run:
                piece.found = bool(reliable.sum() >= max(MIN_RELIABLE_LETTERS, MIN_RELIABLE_SHARE * len(reliable)))

    def bridge(self, before: _Piece, lost: list[_Piece], after: _Piece) -> None:
        """Place a little misheard text in the time that its neighbours leave, if that fits its length."""
        whole = _Piece(lost[0].first, lost[-1].last, before.end, after.start)
        origin, size = self.offsets[whole.first], max(1, self.offsets[whole.last] - self.offsets[whole.first])
        if 0.1 < whole.end - whole.start <= BRIDGE_SECONDS and self.is_steady(whole, size):
            for piece in lost:
                shares = (self.offsets[[piece.first, piece.last]] - origin) / size
                piece.start, piece.end = whole.start + shares * (whole.end - whole.start)
                piece.found = True


def time_sentences(
    sentences: Sequence[Sequence[str]], recognition: Recognition, start: float, end: float
) -> list[Timed]:
    """All the words again, in order, as sentences or pieces of them. `start` and `end` bound the recording."""
    words = [word for sentence in sentences for word in sentence]
    if not recognition.speech:
        return [Timed(words)]
    clock = _SpeechClock(recognition, start, end)
    placer = _Placer(words, recognition, clock)
    bounds = np.cumsum([0, *map(len, sentences)]).tolist()
    pieces = [piece for first, last in pairwise(bounds) for piece in placer.pieces(first, last)]
    placer.confirm(pieces)

    ends = [_Piece(0, 0, found=True), *pieces, _Piece(0, 0, clock.marks[-1], found=True)]
    runs = [list(run) for _, run in groupby(ends, lambda piece: piece.found)]
    for before, lost, after in zip(runs[::2], runs[1::2], runs[2::2], strict=False):
        if len(lost) < len(pieces):
            placer.bridge(before[-1], lost, after[0])

    timed = [Timed(words[piece.first : piece.last], aligned=piece.found) for piece in pieces]
    for piece, sentence in zip(pieces, timed, strict=True):
        if piece.found:
            piece.start, piece.end = max(piece.start, 0), min(piece.end, clock.marks[-1])
            sentence.start, sentence.end = clock.cut(piece.start, piece.start)[1], clock.cut(piece.end, piece.end)[0]
    for (one, earlier), (other, later) in pairwise(zip(pieces, timed, strict=True)):
        if one.found and other.found and other.start - one.end < STRAY_SECONDS:
            (earlier.end, later.start), later.follows = clock.cut(one.end, other.start), True
    return _in_order(timed)


def _in_order(timed: list[Timed]) -> list[Timed]:
    """Sentences that were squeezed to nothing are not aligned, and those that are never overlap."""
    reached = 0.0
    for sentence in timed:
        sentence.start = max(sentence.start, reached)
        sentence.aligned = sentence.aligned and sentence.end - sentence.start > 0.1
        reached = sentence.end if sentence.aligned else reached
    return timed
