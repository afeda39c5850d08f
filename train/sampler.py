"""The sampler: which clips share a window, a batch and a step in each epoch. No audio is read here."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..core.window import (
    FRAME_RATE,
    FRAMING_TOKENS,
    FULL_FRAMES,
    HOP,
    PRINTABLE_TOKENS,
    SAMPLE_RATE,
    WINDOW_SECONDS,
    fitted_frames,
)

if TYPE_CHECKING:
    from ..data_prep.clip import Clip
    from ..recipes.schema import Train, Windows

Padding = Literal["fitted", "sketched", "full"]  # a margin only; subsampled up to 30 s; all of it up to 30 s

WANTED_STEPS, MIN_BATCH, MAX_BATCH = 450, 4, 16
TIMED_CHANCE = 0.75  # for a lone clip in a 30 s window: stock faster-whisper asks for timestamps by default
PACKED_TIMED_CHANCE = 0.65  # its batched pipeline asks for none
PACKED_PROMPT_CHANCE = 0.5  # long audio is decoded with the previous text
PACKED_DEPTH = 0.25  # these costly windows are there to teach the decoder, so only the encoder's top learns from them
KEPT_SILENCE = 0.0, 0.2  # seconds, at each end of a trimmed clip: a push-to-talk button or a VAD leaves none
MAX_LEAD = 0.9  # seconds before the first packed clip; decoders allow no first timestamp past 1 s
MEAN_GAP, MAX_GAP = 0.6, 3.0  # seconds between packed clips
MIN_PACKED = 5  # clips of a language that is only replayed
MIN_CUT = 0.2  # seconds of a cut clip that must lie in the window


@dataclass(frozen=True, slots=True)
class Part:
    """A clip's place in a window."""

    clip: int
    speed: float
    start: float  # seconds into the window
    seconds: float  # at that speed
    skipped: float = 0.0  # seconds of silence at the clip's start that are left out

    @property
    def end(self) -> float:
        return self.start + self.seconds


@dataclass(frozen=True, slots=True)
class TrainingWindow:
    """One row of a batch. With no parts, it holds noise."""

    parts: tuple[Part, ...]
    seconds: float
    language: str
    seed: int
    cut: Part | None = None  # speech that crosses the window's end: it is played, and has no text
    timed: bool = False
    prompted: bool = False


@dataclass(frozen=True, slots=True)
class Group:
    """Windows that form one batch."""

    windows: tuple[TrainingWindow, ...]
    padding: Padding
    depth: float = 1.0  # the share of the encoder that learns from them

    @property
    def clips(self) -> int:
        return sum(len(window.parts) for window in self.windows)

    @property
    def longest(self) -> int:
        """The longest window's frames, before padding."""
        return max(round(window.seconds * SAMPLE_RATE) for window in self.windows) // HOP

    @property
    def frames(self) -> int:
        """The frames of each padded window, which is roughly what it costs."""
        return FULL_FRAMES if self.padding == "full" else fitted_frames(self.longest)


Step = list[Group]


@dataclass(frozen=True)
class EpochSampler:
    """Plans epochs in which each clip comes up as often as its weight says: once, unless corpora are mixed."""

    clips: Sequence["Clip"]
    token_counts: Sequence[int]  # of each clip, if any are packed
    shares: "Windows"
    settings: "Train"
    draw_speed: Callable[[np.random.Generator], float]
    wanted_steps: int = WANTED_STEPS

    @property
    def batch_size(self) -> int:
        """The recipe's, or else one small enough that a small corpus gets the wanted steps, with room for replay."""
        own = sum(not clip.replayed for clip in self.clips)
        size = min(max(own * self.settings.epochs // self.wanted_steps, MIN_BATCH), MAX_BATCH)
        replayed = sum(clip.weight for clip in self.clips if clip.replayed)
        return self.settings.batch_size or round(size * (1 + min(replayed / own, 1)))

    def epoch(self, epoch: int) -> list[Step]:
        """Return an epoch's steps. They depend only on the seed and the epoch's number."""
        rng = np.random.default_rng([self.settings.seed, epoch])
        order = rng.permutation(len(self.clips))
        # Rounding a running total gives each clip its weight on average, and never an empty epoch.
        times = np.diff(np.ceil(np.cumsum([self.clips[index].weight for index in order])), prepend=0).astype(int)
        order = order if (times == 1).all() else rng.permutation(np.repeat(order, times))
        parts = [self._part(int(index), rng) for index in order]
        shares = self.shares
        ends = np.cumsum([shares.packed, shares.padded, shares.sketched]) * len(parts)
        first, second, third = (ends + rng.random()).astype(int)
        packed, padded, sketched, fitted = (parts[:first], parts[first:second], parts[second:third], parts[third:])
        # The recognizer gives fitted windows only to the corpus's languages. A few clips are not worth a packed one.
        trained = {clip.language for clip in self.clips if not clip.replayed}
        counts = Counter(map(self._language, packed))
        packable = trained | {language for language, count in counts.items() if count >= MIN_PACKED}
        sketched += [part for part in fitted if self._language(part) not in trained]
        sketched += [part for part in packed if self._language(part) not in packable]
        fitted = [part for part in fitted if self._language(part) in trained]
        packed = [part for part in packed if self._language(part) in packable]

        chosen = {"full": padded, "sketched": sketched, "fitted": fitted}
        lone = {padding: [self._window([part], rng) for part in own] for padding, own in chosen.items()}
        for number in range(math.ceil(shares.no_speech * len(parts))):
            # As long as the clips, so that length gives nothing away, and in proportion to each padding.
            like = self._window([parts[rng.integers(len(parts))]], rng)
            padding = "sketched" if number % 3 < 2 and sketched else "fitted" if fitted else "full"
            lone[padding].append(replace(like, parts=()))

        groups = [Group((window,), "full", depth=PACKED_DEPTH) for window in self._pack(packed, rng)]
        groups += self._bucket(lone["full"], "full", rng)
        groups += self._bucket(lone["sketched"], "sketched", rng)
        groups += self._bucket(lone["fitted"], "fitted", rng)
        return self._steps([groups[index] for index in rng.permutation(len(groups))])

    def _language(self, part: Part) -> str:
        return self.clips[part.clip].language

    def _part(self, index: int, rng: np.random.Generator) -> Part:
        clip, speed = self.clips[index], self.draw_speed(rng)
        start, end = clip.start, clip.end
        if clip.sounding and rng.random() < self.shares.trimmed:
            before, after = rng.uniform(*KEPT_SILENCE, 2)
            start, end = max(start, clip.sounding[0] - before), min(end, clip.sounding[1] + after)
        if (end - start) / speed > WINDOW_SECONDS:
            speed = 1.0
        return Part(index, speed, 0.0, min((end - start) / speed, WINDOW_SECONDS), start - clip.start)

    def _window(self, parts: Sequence[Part], rng: np.random.Generator) -> TrainingWindow:
        return TrainingWindow(tuple(parts), parts[-1].end, self._language(parts[0]), int(rng.integers(2**63)))

    def _bucket(self, windows: list[TrainingWindow], padding: Padding, rng: np.random.Generator) -> Iterator[Group]:
        """Batch windows of similar duration. All of a batch are prompted or none, so labels match in length."""
        windows = sorted(windows, key=lambda w: (fitted_frames(int(w.seconds * FRAME_RATE)), w.seed))
        size = self.batch_size
        for first in range(0, len(windows), size):
            prompted = rng.random() < self.shares.prompted
            batch = (
                replace(window, prompted=prompted, timed=padding != "fitted" and rng.random() < TIMED_CHANCE)
                for window in windows[first : first + size]
            )
            yield Group(tuple(batch), padding)

    def _pack(self, parts: Sequence[Part], rng: np.random.Generator) -> Iterator[TrainingWindow]:
        """Pack clips of one language into 30 s windows with gaps between them, to imitate long recordings."""
        queues = defaultdict(list)
        for part in parts:
            queues[self._language(part)].append(part)
        for queue in queues.values():
            while queue:
                first = queue.pop()
                row = [replace(first, start=min(rng.uniform(0, MAX_LEAD), WINDOW_SECONDS - first.seconds))]
                tokens, cut = self.token_counts[first.clip] + FRAMING_TOKENS + 1, None
                while queue:
                    part = replace(queue[-1], start=row[-1].end + min(rng.exponential(MEAN_GAP), MAX_GAP))
                    if part.end > WINDOW_SECONDS:
                        is_audible = part.start < WINDOW_SECONDS - MIN_CUT and self.token_counts[part.clip]
                        cut = part if is_audible and tokens < PRINTABLE_TOKENS else None
                        break
                    tokens += self.token_counts[part.clip] + 2
                    if tokens >= PRINTABLE_TOKENS:
                        break
                    row.append(part)
                    queue.pop()
                window, timed = self._window(row, rng), rng.random() < PACKED_TIMED_CHANCE
                cut = cut if timed else None
                seconds = WINDOW_SECONDS if cut else min(WINDOW_SECONDS, window.seconds + rng.uniform(0, MAX_GAP))
                prompted = self.shares.prompted > 0 and rng.random() < PACKED_PROMPT_CHANCE
                yield replace(window, seconds=seconds, cut=cut, timed=timed, prompted=prompted)

    def _steps(self, groups: Sequence[Group]) -> list[Step]:
        """Deal the groups out in order, so that steps hold about the same number of clips."""
        steps: defaultdict[int, Step] = defaultdict(list)
        done, total = 0, sum(group.clips for group in groups)
        count = math.ceil(total / (self.batch_size * self.settings.accumulation))
        for group in groups:
            steps[min(int((done + group.clips / 2) / total * count), count - 1)].append(group)
            done += group.clips
        return list(steps.values())
