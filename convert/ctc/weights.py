"""Loading and saving CTC networks. A tuned wav2vec 2.0 is saved as transformers' `Wav2Vec2ForCTC`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from anyascii import anyascii
from safetensors.torch import load_file, save_file
from transformers import (
    ParakeetEncoder,
    ParakeetEncoderConfig,
    Wav2Vec2CTCTokenizer,
    Wav2Vec2FeatureExtractor,
    Wav2Vec2ForCTC,
    WhisperConfig,
)
from transformers.models.whisper.modeling_whisper import WhisperEncoder
from transformers.utils import logging

from ...core.alphabet import FRAME_SAMPLES, Alphabet
from ...core.errors import UserError
from ...core.files import write_json
from ...pipeline.manifest import Manifest
from ..checkpoints import CONFORMER, OFFLINE, WAV2VEC2, Checkpoint, quiet_loading
from ..weights import load_tuned
from .networks import ConformerNetwork, CtcNetwork, Wav2Vec2Network, WhisperEncoderNetwork

# Of the kinds of dropout, only that of the hidden states is kept. These cost a CPU much, and change the steps' shapes.
NO_DROPOUT: dict[str, Any] = dict.fromkeys(("attention_dropout", "activation_dropout", "layerdrop"), 0.0)
NEW_SYMBOL_PENALTY = 3.0  # nats by which a symbol starts behind the one that it is copied from
PAD, DELIMITER = "<pad>", "|"  # transformers' names for the blank and the space


def load_network(checkpoint: Checkpoint, adapter: Path | None = None) -> CtcNetwork:
    """Return the checkpoint's encoder in fp32, with its CTC head if it has one. `adapter` is one of Whisper's."""
    if checkpoint.kind == WAV2VEC2:
        model = load_wav2vec2(Wav2Vec2ForCTC, checkpoint, vocab_size=checkpoint.config.get("vocab_size") or 32)
        network: CtcNetwork = Wav2Vec2Network(model.wav2vec2)
        if head := checkpoint.ctc_head:
            network.set_alphabet(head.alphabet)
            network.head.load_state_dict({name: own[head.rows] for name, own in model.lm_head.state_dict().items()})
        return network.eval()
    if checkpoint.kind == CONFORMER:
        config = ParakeetEncoderConfig.from_pretrained(checkpoint.folder, **NO_DROPOUT)
        network = ConformerNetwork(ParakeetEncoder(config))
    elif checkpoint.ctc_head:
        network = WhisperEncoderNetwork(WhisperEncoder(WhisperConfig.from_pretrained(checkpoint.folder)))
    else:
        whisper = load_tuned(checkpoint, adapter)
        network = WhisperEncoderNetwork((whisper.merge_and_unload() if adapter else whisper).model.encoder)
    if checkpoint.ctc_head:
        network.set_alphabet(checkpoint.ctc_head.alphabet)
        network.load_state_dict(load_file(checkpoint.folder / "model.safetensors"))
    return network.eval()


def load_wav2vec2(kind: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """Load one of transformers' classes. What the checkpoint lacks of it is left at random, but for the encoder."""
    with _without_reports():
        options |= {"dtype": torch.float32, "output_loading_info": True, "mask_time_prob": 0.05}
        model, report = kind.from_pretrained(checkpoint.folder, **OFFLINE, **NO_DROPOUT, **options)
    if model.config.inputs_to_logits_ratio != FRAME_SAMPLES or model.config.add_adapter:
        raise UserError(f"{checkpoint.name} does not have wav2vec 2.0's frames of 20 ms. Choose another checkpoint.")
    missing = {name.removeprefix("wav2vec2.") for name in report["missing_keys"] if name.startswith("wav2vec2.")}
    if "masked_spec_embed" in missing:
        model.wav2vec2.masked_spec_embed.data.zero_()
    if missing := missing - {"masked_spec_embed"}:
        raise UserError(f"{checkpoint.name} lacks some of its weights, such as {min(missing)}. Copy it again.")
    return model


@torch.no_grad()
def change_alphabet(network: CtcNetwork, alphabet: Alphabet) -> None:
    """Give the network a head for this alphabet. A symbol starts from the old head's, or from its romanization's."""
    if (known := network.alphabet) is None:
        network.set_alphabet(alphabet)
        return
    old = network.head
    network.set_alphabet(alphabet)
    for place, symbol in enumerate(alphabet.symbols):
        if (source := known.places.get(symbol, known.places.get(anyascii(symbol).lower()[:1]))) is None:
            source = 0
        rows, sources = slice(place, None, len(alphabet.symbols)), slice(source, None, len(known.symbols))
        network.head.weight[rows] = old.weight[sources]
        network.head.bias[rows] = old.bias[sources] - (0 if symbol in known.places else NEW_SYMBOL_PENALTY)


def save_network(network: CtcNetwork, folder: Path, manifest: Manifest) -> None:
    assert network.alphabet
    folder.mkdir(parents=True, exist_ok=True)
    config, weights = network.encoder.config, network.state_dict()
    names = [PAD, DELIMITER, *network.alphabet.letters]
    write_json(folder / "vocab.json", {name: place for place, name in enumerate(names)})
    if isinstance(network, Wav2Vec2Network):
        prefixes = {"encoder": "wav2vec2", "head": "lm_head"}
        weights = {prefixes[name.partition(".")[0]] + name[name.index(".") :]: own for name, own in weights.items()}
        special: dict[str, Any] = {"bos_token": None, "eos_token": None, "unk_token": PAD}
        config.update({"vocab_size": len(names), "pad_token_id": 0, "bos_token_id": None, "eos_token_id": None})
        Wav2Vec2CTCTokenizer(str(folder / "vocab.json"), **special).save_pretrained(folder)
        Wav2Vec2FeatureExtractor().save_pretrained(folder)
    config.architectures = [type(network).__name__.replace("Network", "ForCTC")]
    config.save_pretrained(folder)
    save_file({name: own.cpu().contiguous() for name, own in weights.items()}, folder / "model.safetensors")
    manifest.write(folder)


@contextmanager
def _without_reports() -> Iterator[None]:
    """transformers lists the heads that a checkpoint lacks or has to spare, which is expected here."""
    quiet_loading()
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
