"""Collation: from sampled windows to augmented audio and labels. Features are made afresh and never stored."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.window import HOP, MAX_LABEL_TOKENS, WINDOW_SECONDS
from ...data_prep.augment.augmenter import Augmenter
from ...data_prep.clip import Clip
from ..mixing import Mixer
from ..sampler import Group, Part, TrainingWindow
from .features import RawBatch, Waveforms, lay_out
from .labels import Label, LabelTokenizer, SoftLabel
from .loss import IGNORED, Batch

LABEL_STEP = 4  # label lengths are multiples of this
PROMPT_TOKENS, PACKED_PROMPT_TOKENS = 24, 160  # at most


class Collator(Mixer):
    def __init__(
        self,
        clips: Sequence[Clip],
        tokenizer: LabelTokenizer,
        augmenter: Augmenter,
        bins: int,
        soft_labels: Mapping[int, SoftLabel] | None = None,
    ) -> None:
        """`soft_labels` are those of the replayed clips, by their index."""
        super().__init__(clips, augmenter)
        self.tokenizer, self.bins = tokenizer, bins
        self._soft_labels = soft_labels or {}
        # With the timestamps between a clip's sentences.
        self.token_counts = [len(self._tokens(n)) + 2 * len(clip.sentences[1:]) for n, clip in enumerate(clips)]
        self._by_language = defaultdict(list)
        for index, clip in enumerate(clips):
            self._by_language[clip.language].append(index)

    def collate(self, group: Group, rows: Sequence[int] | None = None) -> RawBatch:
        """Collate some rows of a group, or all. They are padded alike, whichever rows are chosen."""
        windows = group.windows if rows is None else [group.windows[row] for row in rows]
        frames, positions, bias = lay_out(group.longest, group.padding, np.random.default_rng(group.windows[0].seed))
        sound, labels = self.sound(windows, frames), [self.label(window) for window in windows]
        length = LABEL_STEP * math.ceil(max(len(label.inputs) for label in labels) / LABEL_STEP)
        inputs = torch.full((len(labels), length), self.tokenizer.special.eot)
        targets = torch.full((len(labels), length), IGNORED)
        for row, label in enumerate(labels):
            inputs[row, : len(label.inputs)] = torch.tensor(label.inputs)
            targets[row, : len(label.targets)] = torch.tensor(label.targets)
        soft = self._soft(windows, targets.numpy())
        return RawBatch(sound, Batch.of(torch.empty(0), inputs, targets, positions, bias, group.depth, *soft))

    def sound(self, windows: Sequence[TrainingWindow], frames: int) -> Waveforms:
        audio, lengths = np.zeros((len(windows), frames * HOP), np.float32), np.zeros(len(windows), int)
        hidden = np.zeros((len(windows), self.bins, frames), bool)
        for row, window in enumerate(windows):
            own, spans = self.audio(window), [(part.start, part.end) for part in window.parts]
            audio[row, : len(own)], lengths[row] = own, len(own) // HOP
            self.augmenter.mask(hidden[row, :, : lengths[row]], spans, np.random.default_rng([window.seed, 1]))
        return Waveforms(*map(torch.from_numpy, (audio, lengths, hidden)))

    def label(self, window: TrainingWindow) -> Label:
        stamp = self.tokenizer.timestamp
        spoken = [part for part in window.parts if self.clips[part.clip].text]
        body = [token for part in spoken for token in (self._timed(part) if window.timed else self._tokens(part.clip))]
        if window.cut and spoken:
            body.append(stamp(window.cut.start))  # a lone start tells the decoder to resume there
        if window.timed and not spoken:
            body = [stamp(0)]  # decoders force a first timestamp
        prompt = self._prompt(window, np.random.default_rng([window.seed, 2])) if window.prompted else []
        return self.tokenizer.label(body, window.language, timed=window.timed, speech=bool(spoken), prompt=prompt)

    def _soft(self, windows: Sequence[TrainingWindow], targets: NDArray[np.int64]) -> list[torch.Tensor]:
        """Place the replayed clips' soft labels at their text tokens. Timestamps and special tokens get none."""
        placed: list[NDArray[Any]] = []
        for row, window in enumerate(windows):
            if not any(part.clip in self._soft_labels for part in window.parts):
                continue
            places = np.flatnonzero((targets[row] >= 0) & (targets[row] < self.tokenizer.special.eot))
            for part in window.parts:
                tokens = self._tokens(part.clip)
                own, places = np.split(places, [len(tokens)])
                # A text that timestamps divide within a token has other tokens, and keeps its hard labels.
                if part.clip in self._soft_labels and targets[row, own].tolist() == tokens:
                    label = self._soft_labels[part.clip]
                    placed = placed or [np.zeros((*targets.shape, one.shape[1]), one.dtype) for one in label]
                    placed[0][row, own], placed[1][row, own] = label
        return [torch.from_numpy(array) for array in placed]

    def _tokens(self, index: int) -> list[int]:
        return self.tokenizer.encode(self.clips[index].text)

    def _timed(self, part: Part) -> list[int]:
        """Return a clip's tokens, with each sentence between its timestamps in the window."""
        clip, tokens = self.clips[part.clip], []
        fits = self.token_counts[part.clip] <= MAX_LABEL_TOKENS
        for start, end, text in (clip if fits else replace(clip, sentences=())).timed_text():
            times = (part.start + max(0.0, time - part.skipped) / part.speed for time in (start, end))
            first, last = (self.tokenizer.timestamp(min(time, part.end)) for time in times)
            tokens += [first, *self.tokenizer.special.encode(text), last]
        return tokens

    def _prompt(self, window: TrainingWindow, rng: np.random.Generator) -> list[int]:
        """Draw a prompt: previous text as faster-whisper passes it, with timestamps, or a list of words."""
        own = [part.clip for part in window.parts]
        pool = self._by_language[window.language]
        others = [pool[draw] for draw in rng.integers(len(pool), size=12) if pool[draw] not in own]
        limit = PACKED_PROMPT_TOKENS if len(own) > 1 else PROMPT_TOKENS
        if rng.random() < (0.8 if len(own) > 1 else 0.4):
            prompt: list[int] = []
            time = 0.0
            for index in others[: rng.integers(1, 13)]:
                seconds = min(self.clips[index].seconds, WINDOW_SECONDS)
                time = time if time + seconds <= WINDOW_SECONDS else 0.0
                stamps = self.tokenizer.timestamp(time), self.tokenizer.timestamp(time := time + seconds)
                prompt += [stamps[0], *self._tokens(index), stamps[1]] if window.timed else self._tokens(index)
            return prompt[-limit:]
        # Mostly words that are not said, so that a prompt is a hint and never something to copy.
        sources = others[:6] + own[: rng.integers(2)]
        words = [word for index in sources for word in self._some_words(index, rng)]
        return self.tokenizer.encode(", ".join(words[index] for index in rng.permutation(len(words))))[:limit]

    def _some_words(self, index: int, rng: np.random.Generator) -> list[str]:
        words = self.clips[index].text.split()
        return [words[rng.integers(len(words))].strip(".,;:!?")] if words else []
