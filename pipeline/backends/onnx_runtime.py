"""Whisper on ONNX Runtime, with our own search. It takes an attention bias and scorers, which CTranslate2 does not."""

import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ...core.audio import Audio
from ...core.files import read_json
from ...core.tokens import Tokens
from ..manifest import ADVICE
from ..scorers.base import Scorer, combine
from ..spellings import Spellings
from ..transcript import Word
from .base import Backend, Floats, Hypothesis, Spotted, States
from .beam_search import NEVER, Beam, Candidates, beam_search
from .model_file import map_weights
from .onnx_decoder import Decoder, Prediction
from .onnx_encoder import Encoder
from .padding import exact_frames
from .term_search import FOLLOWING_TOKENS, spot_terms
from .timestamp_rules import with_timestamps
from .whisper_graphs import attention_bias, load_decoder, load_memory

STEERED_CANDIDATES = 48  # tokens of each beam that scorers may choose among


class OnnxRuntime(Backend):
    """It runs on the CPU. `helper` loads the other backend, which times words and, where there is a `gpu`, encodes."""

    def __init__(self, folder: Path, tokens: Tokens, helper: Callable[[], Backend], *, many: bool, gpu: bool) -> None:
        super().__init__(folder, tokens, many=many)
        self._helper, config, file = helper, read_json(folder / "config.json", ADVICE), folder / "model.bin"
        try:
            self._languages, self._suppressed = config.get("lang_ids") or [], config["suppress_ids"] or []
            with ThreadPoolExecutor(1) as pool:  # a session packs its weights on one core
                decoder = pool.submit(load_decoder, map_weights(file), tokens.special.eot, self.threads)
                self._memory = load_memory(map_weights(file), self.threads)
                self._encoder = None if gpu else Encoder(file, self.threads, self._remember)
                self._decoder = decoder.result()
        except (LookupError, ValueError, struct.error) as error:
            raise self._unloadable(error) from None

    def encode(self, audios: Sequence[Audio], frames: int, *, sketched: bool = False) -> States:
        if self._encoder:
            return self._encoder(audios, frames, sketched)
        return States(self._helper().encode(audios, frames).as_array())

    def sketched_frames(self, audio: Audio) -> int | None:
        return exact_frames(audio) if self._encoder else None

    def align(self, states: States, audio: Audio, language: str, tokens: list[int]) -> list[Word]:
        return self._helper().align(states, audio, language, tokens)

    def spot(self, states: States, prompt: list[int], text: list[int], spellings: Spellings) -> Spotted:
        decoder = self._open(states, FOLLOWING_TOKENS)
        return spot_terms(decoder, prompt, text, spellings, self.tokens, self._penalty([]))

    def _rank_languages(self, states: States) -> list[list[str]]:
        special, prompts = self.tokens.special, [[self.tokens.special.sot]] * len(states.values)
        logits = self._open(states, 1).start(prompts, [0], self._penalty([])[None]).special
        names = np.array([self.tokens.tokenizer.id_to_token(token) for token in self._languages])
        return list(names[np.argsort(-logits[:, np.array(self._languages) - special.eot - 1])].tolist())

    def _search(
        self,
        states: States,
        prompts: Sequence[list[int]],
        beam_size: int,
        limit: int,
        banned: Sequence[int],
        scorers: Sequence[Scorer],
    ) -> list[Hypothesis]:
        special, penalty = self.tokens.special, self._penalty(banned)
        end, first_time, is_timed = special.eot, special.timestamp_begin, prompts[0][-1] != special.no_timestamps
        decoder, states.memory = self._open(states, max(beam_size + 1, STEERED_CANDIDATES if scorers else 0)), []

        # The probability of no speech is read after the start token, with no token suppressed.
        asked = [prompts[0].index(special.sot), len(prompts[0]) - 1]
        opening = decoder.start(prompts, asked, np.stack([np.zeros_like(penalty), penalty]))
        at_start, first = opening.special[::2], Prediction._make(part[1::2] for part in opening)
        no_speech = np.exp(at_start[:, special.no_speech - end - 1] - np.logaddexp.reduce(at_start, 1, initial=0))

        def predict(beams: Sequence[Sequence[Beam]], kept: Sequence[int]) -> Candidates:
            text, likeliest, others = decoder.step(beams, kept, penalty) if beams[0][0].tokens else first
            found = Candidates(likeliest, np.take_along_axis(text, likeliest, 1))
            if not is_timed:
                return found
            written, times = [beam.tokens for own in beams for beam in own], others[:, first_time - end - 1 :]
            return with_timestamps(found, text[:, end], times, written, end, first_time, beam_size)

        lists = beam_search(predict, scorers or [combine([])] * len(prompts), beam_size, limit, end)
        return [_hypothesis(beams, float(silent)) for beams, silent in zip(lists, no_speech, strict=True)]

    def _open(self, states: States, count: int) -> Decoder:
        states.memory = states.memory or self._remember(states)
        counts = np.ones(states.values.shape[1], np.float32) if states.counts is None else states.counts
        return Decoder(self._decoder, states.memory, attention_bias(counts), count)

    def _penalty(self, banned: Sequence[int]) -> Floats:
        """Return what is added to the logits of the text tokens and the end token."""
        penalty = np.zeros(self.tokens.special.eot + 1, np.float32)
        penalty[[token for token in (*self._suppressed, *banned) if 0 <= token < len(penalty)]] = NEVER
        return penalty

    def _remember(self, states: States) -> list[Floats]:
        """Return each decoder layer's keys and values. They are large, so they are gathered a window at a time."""
        memory: list[Floats] = []
        for row, values in enumerate(states.values):
            parts = self._memory.run(None, {"states": values})
            memory = memory or [np.empty((len(states.values), *part.shape), np.float32) for part in parts]
            for whole, part in zip(memory, parts, strict=True):
                whole[row] = part
        return memory


def _hypothesis(beams: Sequence[Beam], no_speech: float) -> Hypothesis:
    best, *rest = beams
    others = tuple((list(beam.tokens), beam.score - best.score) for beam in rest)
    count = max(len(best.tokens), 1)
    return Hypothesis(list(best.tokens), best.acoustic / count, no_speech, others, (best.score - best.acoustic) / count)
