"""Measuring how far an export's decoding is from that of the weights that were trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from rapidfuzz.distance import Levenshtein

from ...core.audio import Audio
from ...core.features import Mel, log_mel, pad_mel
from ...core.files import read_json
from ...core.tokens import Tokens
from ...core.window import FULL_FRAMES, HOP, SAMPLE_RATE, fitted_frames
from ...pipeline.manifest import ExportCheck, Manifest
from ...pipeline.recognizer import Recognizer
from ...pipeline.search import token_limit
from .model import FittedWhisper

# Rounding decides near ties, after which two greedy decodings may part for good, so their difference cannot judge
# an export. What rounding does not do is choose a token that the weights find much less likely than their best.
# These are mean regrets in nats a token; docs/performance.md has those that were measured.
TOLERATED_REGRET = {"float32": 0.005, "float16": 0.01, "bfloat16": 0.05, "int8": 0.2}
# Another runtime has its own features, and gives text, in which we may tokenize a made-up word another way. That cost a
# barely trained model 0.5, so this only tells a broken export from a sound one.
FOREIGN_REGRET = 1.5


class Decoding(NamedTuple):
    """What an export made of a clip."""

    audio: Audio
    language: str
    features: Mel  # with their padding
    tokens: list[int]


def measure_agreement(model: FittedWhisper, folder: Path, clips: Sequence[tuple[Audio, str]]) -> ExportCheck:
    """Decode each clip, in its language, greedily with both."""
    backend, manifest = Recognizer(folder).whisper.backends.ctranslate2(many=False), Manifest.read(folder)
    config, decodings = model.whisper.config, []
    special = range(backend.tokens.end + 1, config.vocab_size)
    for audio, language in clips:
        frames = fitted_frames(len(audio) // HOP) if manifest.fitted_seconds else FULL_FRAMES
        prefix, limit = backend.tokens.prefix(language, timed=False), token_limit(len(audio) / SAMPLE_RATE)
        (served,) = backend.generate(backend.encode([audio], frames), [prefix], 1, limit, special)
        features = pad_mel(log_mel(audio, config.num_mel_bins), frames)
        decodings.append(Decoding(audio, language, features, served.tokens))
    suppressed, kind = read_json(folder / "config.json", "Export it again.")["suppress_ids"], manifest.quantization
    return compare_decodings(model, backend.tokens, decodings, suppressed, kind, TOLERATED_REGRET[kind])


@torch.no_grad()
def compare_decodings(
    model: FittedWhisper,
    tokens: Tokens,
    decodings: Sequence[Decoding],
    suppressed: Sequence[int],
    quantization: str,
    tolerated_regret: float,
) -> ExportCheck:
    """Compare the tokens that an export wrote for each clip with those that the weights would have."""
    end, special = tokens.end, range(tokens.end + 1, model.whisper.config.vocab_size)
    edits, lengths, regrets = [], [], []
    for audio, language, features, served in decodings:
        prefix, limit = tokens.prefix(language, timed=False), token_limit(len(audio) / SAMPLE_RATE)
        states = model.encode(torch.from_numpy(features)[None])
        (own,) = model.generate(states, torch.tensor([prefix]), end, limit, suppressed)
        edits.append(Levenshtein.distance(own, served))
        lengths.append(max(len(own), len(served)))

        chosen = [*served, end][:limit]
        logits = model.logits(model.decode(torch.tensor([[*prefix, *chosen[:-1]]]), states)[0, len(prefix) - 1 :])
        taken = logits[range(len(chosen)), chosen]
        logits[:, [*suppressed, *special]] = -torch.inf
        regrets += (logits.amax(-1) - taken).clamp(min=0).tolist()
    return ExportCheck(
        quantization=quantization,
        clips=len(decodings),
        identical_clips=edits.count(0),
        token_difference=sum(edits) / max(sum(lengths), 1),
        regret=sum(regrets) / len(regrets),
        tolerated_regret=tolerated_regret,
    )
