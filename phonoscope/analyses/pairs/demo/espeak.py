"""eSpeak NG, from the library that the `espeakng-loader` wheel ships."""

import ctypes
from dataclasses import dataclass
from functools import cache

import numpy as np

from phonoscope.arrays import Floats
from phonoscope.errors import PhonoscopeError, UsageError

# From eSpeak NG's speak_lib.h.
_SYNCHRONOUS = 2
_RATE, _PITCH = 1, 3
_BY_CHARACTER = 1
_UTF8_WITH_PHONEMES = 0x1 | 0x100
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p
)


@cache
def _initialised() -> tuple[ctypes.CDLL, int]:
    """Once for each process, since eSpeak NG's state is global."""
    try:
        import espeakng_loader
    except ImportError:
        raise UsageError("The demo needs a synthesiser: pip install espeakng-loader") from None
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    data = espeakng_loader.get_data_path().encode()
    return library, library.espeak_Initialize(_SYNCHRONOUS, 0, data, 0)


@dataclass(frozen=True)
class Synthesiser:
    library: ctypes.CDLL
    rate_hz: int

    @classmethod
    def start(cls, seed: int) -> "Synthesiser":
        library, rate_hz = _initialised()
        library.espeak_ng_SetRandSeed(ctypes.c_long(seed))
        return cls(library, rate_hz)

    def speak(self, text: str, voice: str, words_per_minute: int, pitch: int) -> Floats:
        """Phonemes go between [[ and ]]."""
        blocks = []

        def collect(samples: "ctypes._Pointer[ctypes.c_short]", count: int, _events: int) -> int:
            if count > 0:
                blocks.append(np.ctypeslib.as_array(samples, (count,)).copy())
            return 0

        callback = _Callback(collect)
        self.library.espeak_SetSynthCallback(callback)
        failed = self.library.espeak_SetVoiceByName(voice.encode())
        self.library.espeak_SetParameter(_RATE, words_per_minute, 0)
        self.library.espeak_SetParameter(_PITCH, pitch, 0)
        encoded = text.encode() + b"\0"
        size = ctypes.c_size_t(len(encoded))
        failed = failed or self.library.espeak_Synth(
            encoded, size, 0, _BY_CHARACTER, 0, _UTF8_WITH_PHONEMES, None, None
        )
        if failed or not blocks:
            raise PhonoscopeError(f"eSpeak NG could not say '{text}' in the voice {voice}.")
        return np.asarray(np.trim_zeros(np.concatenate(blocks)) / 32768, dtype=np.float32)
