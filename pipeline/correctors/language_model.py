"""A GGUF language model that chooses among given answers or scores them, and never writes its own."""

import heapq
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.hardware import cores
from .prompt import MAX_TEXT_TOKENS, Prompt, open_gguf

UNLIKELY = 0.02  # a branch that is less probable is not followed
MAX_THREADS = 8

Answer = tuple[int, ...]


class LanguageModel:
    """Evaluates the prompt's prefix once, and keeps it cached. No answer depends on earlier questions."""

    def __init__(self, file: Path, instruction: str, device: str = "auto", *, scores_sentences: bool = False) -> None:
        self.prompt = Prompt(file, instruction)
        threads, length = min(cores(), MAX_THREADS), len(self.prompt.prefix) + 2 * MAX_TEXT_TOKENS + 64
        layout = {"n_threads": threads, "n_threads_batch": threads, "n_gpu_layers": 0 if device == "cpu" else -1}
        self._llama = open_gguf(file, n_ctx=length, logits_all=scores_sentences, **layout)
        self._llama.eval(self.prompt.prefix)
        self._held: list[int] = []  # the tokens after the prefix that the model's cache has
        self._answer = lru_cache(maxsize=4096)(self.prompt.answer)
        self._turn = threading.Lock()

    def choose(self, hypothesis: str, answers: Sequence[str]) -> list[float]:
        """The probability of each answer, given that it is one of them.

        The answers' tokens form a tree, and the model runs only where a likely branch forks.
        """
        question, tokens = self.prompt.question(hypothesis), [self._answer(answer) for answer in answers]
        found: dict[Answer, float] = {}
        branches = [(-1.0, sorted(set(tokens)))]
        with self._turn:
            self._held = []
            while branches:
                weight, rivals = heapq.heappop(branches)
                if len(rivals) == 1 or -weight < UNLIKELY:
                    found |= dict.fromkeys(rivals, -weight / len(rivals))
                    continue
                shared = rivals[0][: _agreeing(rivals[0], rivals[-1])]  # they are sorted
                forks = defaultdict(list)
                for rival in rivals:
                    forks[rival[len(shared)]].append(rival)
                logits = self._logits([*question, *shared])[list(forks)].astype(float)
                odds = np.exp(logits - logits.max())
                for share, group in zip((odds / odds.sum()).tolist(), forks.values(), strict=True):
                    heapq.heappush(branches, (weight * share, group))
        return [found[answer] for answer in tokens]

    def score(self, sentences: Sequence[str]) -> list[float]:
        """Return each sentence's log-probability. Those that start alike share that work."""
        question, tokens = self.prompt.question(""), [self._answer(sentence) for sentence in sentences]
        first, found = len(self.prompt.prefix) + len(question) - 1, {}
        with self._turn:
            self._held = []
            for own in sorted(set(tokens)):
                self._logits([*question, *own[:-1]])
                logits = self._llama.scores[first : first + len(own)]
                logits = logits - logits.max(axis=1, keepdims=True)
                found[own] = float((logits[range(len(own)), own] - np.log(np.exp(logits).sum(axis=1))).sum())
        return [found[own] for own in tokens]

    def logits(self, hypothesis: str) -> NDArray[np.float32]:
        """Return the logits of the answer's first token."""
        with self._turn:
            self._held = []
            return self._logits(self.prompt.question(hypothesis)).copy()

    def _logits(self, tokens: list[int]) -> NDArray[np.float32]:
        kept = _agreeing(self._held, tokens[:-1])
        self._llama.n_tokens = len(self.prompt.prefix) + kept
        self._llama.eval(tokens[kept:])
        self._held = tokens
        return np.ctypeslib.as_array(self._llama._ctx.get_logits_ith(-1), (self._llama.n_vocab(),))


def _agreeing(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the length of the two sequences' common prefix."""
    differing = (place for place, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(first), len(second)))
