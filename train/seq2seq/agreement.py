"""Measuring how far an export's decoding is from that of the weights that were trained."""

from collections.abc import Sequence
from pathlib import Path

import torch
from rapidfuzz.distance import Levenshtein

from ...core.audio import Audio
from ...core.features import log_mel, pad_mel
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
FOREIGN_REGRET = 0.5  # another runtime also has its own features and padding, and gives text and not tokens


def measure_agreement(model: FittedWhisper, folder: Path, clips: Sequence[tuple[Audio, str]]) -> ExportCheck:
    """Decode each clip, in its language, greedily with both."""
    backend, manifest = Recognizer(folder).whisper.backends.ctranslate2(many=False), Manifest.read(folder)
    special, decoded = range(backend.tokens.end + 1, model.whisper.config.vocab_size), []
    for audio, language in clips:
        states = backend.encode([audio], _frames(audio, manifest))
        prefix, limit = backend.tokens.prefix(language, timed=False), token_limit(len(audio) / SAMPLE_RATE)
        decoded.append(backend.generate(states, [prefix], 1, limit, special)[0].tokens)
    suppressed = read_json(folder / "config.json", "Export it again.")["suppress_ids"]
    tolerated = TOLERATED_REGRET[manifest.quantization]
    return compare_decodings(model, backend.tokens, manifest, clips, decoded, suppressed, tolerated)


def _frames(audio: Audio, manifest: Manifest) -> int:
    return fitted_frames(len(audio) // HOP) if manifest.fitted_seconds else FULL_FRAMES


@torch.no_grad()
def compare_decodings(
    model: FittedWhisper,
    tokens: Tokens,
    manifest: Manifest,
    clips: Sequence[tuple[Audio, str]],
    decoded: Sequence[list[int]],
    suppressed: Sequence[int],
    tolerated_regret: float,
) -> ExportCheck:
    """Compare the tokens that an export wrote for each clip with those that the weights would have."""
    end, special = tokens.end, range(tokens.end + 1, model.whisper.config.vocab_size)
    edits, lengths, regrets = [], [], []
    for (audio, language), served in zip(clips, decoded, strict=True):
        prefix, limit = tokens.prefix(language, timed=False), token_limit(len(audio) / SAMPLE_RATE)
        features = pad_mel(log_mel(audio, model.whisper.config.num_mel_bins), _frames(audio, manifest))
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
        quantization=manifest.quantization,
        clips=len(clips),
        identical_clips=edits.count(0),
        token_difference=sum(edits) / max(sum(lengths), 1),
        regret=sum(regrets) / len(regrets),
        tolerated_regret=tolerated_regret,
    )
