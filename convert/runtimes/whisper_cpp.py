"""Whisper in the ggml file of whisper.cpp: a header, the mel filters, the vocabulary, and then the tensors."""

import re
import shlex
import shutil
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile
from faster_whisper.feature_extractor import FeatureExtractor
from gguf import GGMLQuantizationType, LlamaFileType, quantize
from numpy.typing import NDArray

from ...core.audio import Audio
from ...core.errors import BadExport
from ...core.features import Mel, log_mel
from ...core.hardware import cores
from ...core.tokens import Tokens
from ...core.window import FRAME_RATE, SAMPLE_RATE, WINDOW_SECONDS, fitted_frames
from ...pipeline.manifest import Manifest
from ..checkpoints import Checkpoint
from .base import ForeignRuntime

FILE, PROGRAM = "ggml-model.bin", "whisper-cli"
MAGIC = int.from_bytes(b"ggml")
BLOCK_LAYOUT = 2000  # the version of ggml's quantized blocks, which is added to the file's type
TYPES = {"q8_0": "Q8_0", "q5": "Q5_1", "q5_0": "Q5_0", "q5_1": "Q5_1", "float16": "F16"}
AUDIO_SIZES = "max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"
TEXT_SIZES = "max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers"
# From transformers' names to OpenAI's, in this order.
RENAMINGS = {
    r"\.layers\.": ".blocks.",
    r"self_attn": "attn",
    r"encoder_attn": "cross_attn",
    r"final_layer_norm": "mlp_ln",
    r"_layer_norm": "_ln",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"layer_norm": "ln",
    r"embed_positions\.weight": "positional_embedding",
    r"embed_tokens": "token_embedding",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "out",
    r"fc1": "mlp.0",
    r"fc2": "mlp.2",
}


class WhisperCpp(ForeignRuntime):
    name, format, quantizations, files = "whisper.cpp", "ggml", tuple(TYPES), (FILE,)
    installation = f"put whisper.cpp's {PROGRAM} on the PATH"

    def write(self, model: Any, like: Checkpoint, folder: Path, manifest: Manifest) -> None:
        config, kind, tokens = model.config, TYPES[manifest.quantization], Tokens(like.tokenizer_file)
        sizes = (getattr(config, name) for name in ("vocab_size", *AUDIO_SIZES, *TEXT_SIZES, "num_mel_bins"))
        filters = FeatureExtractor(config.num_mel_bins).mel_filters.astype("<f4")
        with (folder / FILE).open("wb") as file:
            file.write(_integers(MAGIC, *sizes, LlamaFileType[f"MOSTLY_{kind}"] + BLOCK_LAYOUT * (kind != "F16")))
            file.write(_integers(*filters.shape) + filters.tobytes() + _integers(tokens.end))
            file.writelines(_integers(len(own)) + own for own in map(tokens.bytes_of, range(tokens.end)))
            for name, weight in model.model.state_dict().items():
                file.write(_tensor(name, weight.numpy(), GGMLQuantizationType[kind]))

    def is_installed(self) -> bool:
        return shutil.which(PROGRAM) is not None

    def transcribe(self, folder: Path, audios: Sequence[Audio], language: str) -> list[str]:
        greedy = "--beam-size", "1", "--best-of", "1", "--no-fallback", "--no-timestamps"
        return run_whisper_cli([*command(folder, language), *greedy, "--threads", str(cores())], audios)

    def features(self, audio: Audio, bins: int, manifest: Manifest) -> Mel:
        """It pads the samples, and not their features."""
        return log_mel(np.pad(audio, (0, WINDOW_SECONDS * SAMPLE_RATE - len(audio))), bins)

    def usage(self, folder: Path, manifest: Manifest) -> str:
        plain = command(folder, manifest.whisper_language)
        text = f"```sh\n{shlex.join(plain)} audio.wav\n```"
        if manifest.fitted_seconds:
            text += f"\n\nFaster, for clips of up to {manifest.fitted_seconds:.1f} s. Speech after that is lost:\n\n"
            text += f"```sh\n{shlex.join([*plain, *fitted_options(manifest.fitted_seconds)])} audio.wav\n```"
        return text


def command(folder: Path, language: str) -> list[str]:
    return [PROGRAM, "--model", str(folder / FILE), "--language", language]


def fitted_options(seconds: float) -> list[str]:
    """Return the options for a window that just holds so many seconds."""
    return ["--no-timestamps", "--audio-ctx", str(fitted_frames(round(seconds * FRAME_RATE)) // 2)]


def run_whisper_cli(arguments: Sequence[str], audios: Sequence[Audio]) -> list[str]:
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{number}.wav") for number in range(len(audios))]
        for file, audio in zip(files, audios, strict=True):
            soundfile.write(file, audio, SAMPLE_RATE)
        done = subprocess.run([*arguments, "--output-txt", *files], capture_output=True, text=True, errors="replace")
        written = [file.with_suffix(".wav.txt") for file in files]
        if done.returncode or not all(map(Path.is_file, written)):
            raise BadExport(f"whisper.cpp fails on the export: {' '.join(done.stderr.splitlines()[-3:])}")
        return [" ".join(file.read_text("utf-8", "replace").split()) for file in written]


def _integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def _tensor(name: str, values: NDArray[np.float32], kind: GGMLQuantizationType) -> bytes:
    """Only matrices that are multiplied get the file's type. Convolutions have 16 bits, and the rest 32."""
    for pattern, replacement in RENAMINGS.items():
        name = re.sub(pattern, replacement, name)
    if values.ndim == 3:
        kind = GGMLQuantizationType.F16
    elif values.ndim == 1 or name.endswith("positional_embedding"):
        kind = GGMLQuantizationType.F32
    shape = (len(values), 1) if re.search(r"conv\d\.bias", name) else values.shape
    return _integers(len(shape), len(name), kind, *shape[::-1]) + name.encode() + quantize(values, kind).tobytes()
