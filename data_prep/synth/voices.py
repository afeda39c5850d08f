"""Speech from text, by Piper and espeak-ng."""

import _ctypes
import ctypes
import json
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import espeakng_loader
import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from ...core.audio import Audio, resample
from ...core.errors import UserError, suggest
from ...core.progress import note
from ...recipes.schema import Voices

if TYPE_CHECKING:
    from piper_tts import PiperVoice

PIPER_VOICES = "rhasspy/piper-voices"
SPARE = ("piper:en_US-kristin-medium", "piper:en_US-norman-medium")
ESPEAK_ACCENTS = {"en": ("en-us", "en", "en-gb-x-rp", "en-gb-scotland", "en-029")}
ESPEAK_WORDS_A_MINUTE = 170
# From espeak-ng's speak_lib.h.
SYNCHRONOUS, DONT_EXIT, UTF8, RATE, PITCH = 2, 0x8000, 1, 1, 3
Receiver = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)
_LOADING = threading.Lock()


def check_voice(voice: str) -> None:
    """Refuse a name that is not piper:LOCALE-NAME-QUALITY, or espeak:VARIANT with a variant that exists."""
    engine, _, name = voice.partition(":")
    variants = [f"espeak:{path.name}" for path in (Path(espeakng_loader.get_data_path()) / "voices/!v").iterdir()]
    if not (voice in variants or (engine == "piper" and name.count("-") == 2)):
        raise UserError(
            f"{voice!r} is not a voice like piper:en_US-john-medium or espeak:m3.{suggest(voice, variants)}"
        )


def speaks(voice: str, languages: set[str]) -> bool:
    """Whether the voice has all these languages. A Piper voice has one."""
    return voice.startswith("espeak:") or languages == {voice.removeprefix("piper:").partition("_")[0]}


class Synthesizer:
    """Speaks in any voice. What it says, in order, and its seed decide every sample, so threads may not share one.

    Both engines draw random numbers from generators of their own, which only a newly loaded engine starts afresh.
    There is one espeak-ng for a process, so only one synthesizer at a time may use its voices.
    """

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._pipers = seed % 2**31, dict[str, "PiperVoice"]()
        self._espeak: _Espeak | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._espeak:
            self._espeak.unload()

    def speak(self, voice: str, speech: Sequence[tuple[str, str]], rng: np.random.Generator) -> Audio:
        """Stretches of (language, text) in one voice, at a random rate and pitch."""
        engine, _, name = voice.partition(":")
        rate, pitch = rng.uniform(0.9, 1.3), rng.uniform(-1, 1)
        if engine == "piper":
            piper = self._pipers[name] = self._pipers.get(name) or _load_piper(name, self._seed)
            return _speak_piper(piper, " ".join(text for _, text in speech), rate, pitch, rng)
        self._espeak, accent = self._espeak or _Espeak(self._seed), int(rng.integers(1000))
        return np.concatenate([self._espeak.speak(name, *stretch, rate, pitch, accent) for stretch in speech])


def fetch_voice(voice: str) -> list[str]:
    """A Piper voice's model and settings, downloaded if the hub's cache lacks them. espeak-ng needs no file."""
    engine, _, name = voice.partition(":")
    if engine != "piper":
        return []
    locale, speaker, quality = name.split("-")
    file = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    try:
        cached = {path: try_to_load_from_cache(PIPER_VOICES, path) for path in (file, f"{file}.json")}
        return [held if isinstance(held, str) else hf_hub_download(PIPER_VOICES, path) for path, held in cached.items()]
    except Exception as error:  # the hub client raises its own errors and its HTTP library's
        raise UserError(f"The voice {voice} could not be downloaded from {PIPER_VOICES}.\n{error}") from error


def fetch_voices(voices: Voices) -> Voices:
    """Those that are now here. A hub's mirror may lack the spare ones, and a corpus does without them."""
    lacking = set()
    for voice in (voice for _, names in voices for voice in names):
        check_voice(voice)
        try:
            fetch_voice(voice)
        except UserError:
            if voice not in SPARE:
                raise
            note(f"Going on without the voice {voice}, which could not be downloaded.")
            lacking.add(voice)
    return Voices(**{split: tuple(voice for voice in names if voice not in lacking) for split, names in voices})


def _load_piper(name: str, seed: int) -> PiperVoice:
    import onnxruntime
    from piper_tts import PiperConfig, PiperVoice

    model, config = fetch_voice(f"piper:{name}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a sentence on each core is faster than all cores on one
    with _LOADING:  # a session takes its seed from this global as it loads
        onnxruntime.set_seed(seed)
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_bytes())))


def _speak_piper(voice: PiperVoice, text: str, rate: float, pitch: float, rng: np.random.Generator) -> Audio:
    from piper_tts import SynthesisConfig

    higher = 2 ** (pitch / 6)  # Piper has no pitch control: it speaks slower, and is played faster
    speaker = int(rng.integers(voice.config.num_speakers)) if voice.config.num_speakers > 1 else None
    config = SynthesisConfig(speaker_id=speaker, length_scale=higher / rate, volume=0.7)
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, config)])
    return resample(samples.astype(np.float32), voice.config.sample_rate * higher)


class _Espeak:
    def __init__(self, seed: int) -> None:
        self.library = ctypes.CDLL(espeakng_loader.get_library_path())
        self.rate = self.library.espeak_Initialize(SYNCHRONOUS, 0, espeakng_loader.get_data_path().encode(), DONT_EXIT)
        if self.rate <= 0:
            raise RuntimeError(f"espeak-ng could not read its data at {espeakng_loader.get_data_path()}")
        self.chunks: list[bytes] = []
        self.receiver = Receiver(self._receive)  # held here, as the library keeps only its address
        self.library.espeak_SetSynthCallback(self.receiver)
        self.library.espeak_ng_SetRandSeed(ctypes.c_long(seed))

    def unload(self) -> None:
        """It carries the phase of its oscillators from one sentence to the next, and has no call that resets them."""
        self.library.espeak_Terminate()
        getattr(_ctypes, "FreeLibrary" if sys.platform == "win32" else "dlclose")(self.library._handle)

    def _receive(self, samples: ctypes._Pointer[ctypes.c_short], count: int, _events: int) -> int:
        self.chunks.append(ctypes.string_at(samples, 2 * count) if samples else b"")
        return 0

    def speak(self, variant: str, language: str, text: str, rate: float, pitch: float, accent: int) -> Audio:
        accents = ESPEAK_ACCENTS.get(language, (language,))
        if self.library.espeak_SetVoiceByName(f"{accents[accent % len(accents)]}+{variant}".encode()):
            raise UserError(f"espeak-ng does not speak the language {language!r}.")
        self.library.espeak_SetParameter(RATE, round(ESPEAK_WORDS_A_MINUTE * rate), 0)
        self.library.espeak_SetParameter(PITCH, round(50 + 25 * pitch), 0)
        self.chunks.clear()
        encoded = text.encode()
        self.library.espeak_Synth(encoded, ctypes.c_size_t(len(encoded) + 1), 0, 1, 0, UTF8, None, None)
        return resample(np.frombuffer(b"".join(self.chunks), np.int16) * np.float32(0.7 / 2**15), self.rate)
