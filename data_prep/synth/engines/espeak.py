"""espeak-ng: a formant synthesizer for over a hundred languages, which takes no time and sounds like a machine."""

import _ctypes
import ctypes
import sys
from pathlib import Path

import espeakng_loader
import numpy as np

from ....core.audio import Audio, resample
from ....core.errors import UserError

ACCENTS = {"en": ("en-us", "en", "en-gb-x-rp", "en-gb-scotland", "en-029")}
WORDS_A_MINUTE = 170
# From espeak-ng's speak_lib.h.
SYNCHRONOUS, DONT_EXIT, UTF8, RATE, PITCH = 2, 0x8000, 1, 1, 3
Receiver = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)


def variants() -> list[str]:
    return [path.name for path in (Path(espeakng_loader.get_data_path()) / "voices/!v").iterdir()]


class Espeak:
    """There is one library for a process, so only one of these may exist at a time."""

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
        accents = ACCENTS.get(language, (language,))
        if self.library.espeak_SetVoiceByName(f"{accents[accent % len(accents)]}+{variant}".encode()):
            raise UserError(f"espeak-ng does not speak the language {language!r}.")
        self.library.espeak_SetParameter(RATE, round(WORDS_A_MINUTE * rate), 0)
        self.library.espeak_SetParameter(PITCH, round(50 + 25 * pitch), 0)
        self.chunks.clear()
        encoded = text.encode()
        self.library.espeak_Synth(encoded, ctypes.c_size_t(len(encoded) + 1), 0, 1, 0, UTF8, None, None)
        return resample(np.frombuffer(b"".join(self.chunks), np.int16) * np.float32(0.7 / 2**15), self.rate)
