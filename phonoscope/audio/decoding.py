"""Audio files, read through libsndfile or, for what phones record, FFmpeg."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile

from ..arrays import Floats
from ..errors import PhonoscopeError

if TYPE_CHECKING:
    import av

_FFMPEG_SUFFIXES = {".m4a", ".mp4", ".aac"}
AUDIO_SUFFIXES = _FFMPEG_SUFFIXES | {
    ".wav", ".wave", ".bwf", ".w64", ".rf64", ".flac", ".mp3", ".ogg", ".oga", ".opus",
    ".aif", ".aiff", ".aifc", ".sph", ".nist", ".au", ".caf",
}  # fmt: skip
MAX_FILE_BYTES = 8 * 2**30
MAX_FILE_S = 2 * 3600
MIN_RATE_HZ, MAX_RATE_HZ = 4_000, 384_000
_DEAD_CHANNEL = 0.1  # 20 dB under the loudest
_LOSSY = {"MP3", "OGG", "MP4"}  # seeking in these is not exact to the sample


class UnusableAudioError(PhonoscopeError):
    """The message says why, without naming the file."""


@dataclass(frozen=True)
class AudioFile:
    path: Path
    rate_hz: int
    declared_samples: int  # by the header, which is only an estimate in lossy formats
    container: str

    @classmethod
    def open(cls, path: Path) -> "AudioFile":
        """Read the header only, so that oversized files are refused at once."""
        with _decoder_errors():
            size = path.stat().st_size
            if size == 0:
                raise UnusableAudioError("empty: the file has 0 bytes; copy or record it again")
            if size > MAX_FILE_BYTES:
                raise UnusableAudioError(f"over the limit of {MAX_FILE_BYTES >> 30} GB; cut it up")
            use_ffmpeg = path.suffix.lower() in _FFMPEG_SUFFIXES
            audio = _ffmpeg_header(path) if use_ffmpeg else _sndfile_header(path)
        if not MIN_RATE_HZ <= audio.rate_hz <= MAX_RATE_HZ:
            raise UnusableAudioError(f"a sample rate of {audio.rate_hz} Hz is not one for speech")
        if audio.declared_samples > MAX_FILE_S * audio.rate_hz:
            raise UnusableAudioError(f"over the limit of {MAX_FILE_S // 3600} hours; cut it up")
        return audio

    @property
    def samples(self) -> int:
        return len(self._decoded) if self.container in _LOSSY else self.declared_samples

    def channels(self, start: int = 0, stop: int | None = None) -> Floats:
        """Samples by channels."""
        if self.container in _LOSSY:
            block = self._decoded[start:stop]
        else:
            with _decoder_errors():
                block, _ = soundfile.read(
                    self.path, start=start, stop=stop, dtype="float32", always_2d=True
                )
        if not np.isfinite(block).all():
            raise UnusableAudioError("some samples are not numbers; export the file again")
        return block

    @cached_property
    def _decoded(self) -> Floats:
        with _decoder_errors():
            if self.container == "MP4":
                return _ffmpeg_samples(self.path)
            samples: Floats = soundfile.read(self.path, dtype="float32", always_2d=True)[0]
            return samples


def to_mono(channels: Floats) -> Floats:
    """The mean of the live channels, with any that is wired in reverse turned back."""
    if channels.shape[1] == 1 or len(channels) == 0:
        return np.ascontiguousarray(channels[:, 0])
    covariance = np.cov(channels, rowvar=False, bias=True)
    levels = np.sqrt(np.diag(covariance))
    loudest = levels.argmax()
    live = levels >= _DEAD_CHANNEL * levels[loudest]
    reverse = covariance[loudest] < -0.5 * levels * levels[loudest]
    weights = np.where(reverse, -1.0, 1.0) * live / live.sum()
    mono: Floats = (channels @ weights).astype(np.float32)
    return mono


@contextmanager
def _decoder_errors() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise _unreadable(error.error_string) from None
    except OSError as error:
        raise _unreadable(error.strerror or str(error)) from None


def _unreadable(why: str) -> UnusableAudioError:
    return UnusableAudioError(f"unreadable: {why.rstrip('.')}; copy it again or export it as WAV")


def _sndfile_header(path: Path) -> AudioFile:
    with soundfile.SoundFile(path) as sound:
        # libsndfile reads what there is of a half-copied file and says so only in its log.
        short = re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info, re.M)
        # Programs that stream a WAV declare about 2 or 4 GB, as they cannot know.
        if short and int(short[2]) + 1 < int(short[1]) < 0x7FFF0000:
            raise UnusableAudioError(
                f"cut short: {int(short[2]):,} of {int(short[1]):,} bytes are there; copy it again"
            )
        return AudioFile(path, sound.samplerate, sound.frames, sound.format)


@contextmanager
def _ffmpeg_input(path: Path) -> Iterator["av.container.InputContainer"]:
    import av

    try:
        # A playlist under an audio name must not make FFmpeg open other files or addresses.
        with av.open(str(path), options={"format_whitelist": "mov,aac"}) as container:
            if not container.streams.audio:
                raise _unreadable("it has no audio track")
            yield container
    except av.FFmpegError as error:
        raise _unreadable(str(error.strerror)) from None


def _ffmpeg_header(path: Path) -> AudioFile:
    with _ffmpeg_input(path) as container:
        rate = container.streams.audio[0].rate
        return AudioFile(path, rate, round((container.duration or 0) / 1e6 * rate), "MP4")


def _ffmpeg_samples(path: Path) -> Floats:
    import av

    with _ffmpeg_input(path) as container:
        stream = container.streams.audio[0]
        to_float = av.AudioResampler(format="fltp")
        blocks = [
            converted.to_ndarray()
            for frame in container.decode(stream)
            for converted in to_float.resample(frame)
        ]
        if not blocks:
            raise _unreadable("its audio track is empty")
        samples: Floats = np.concatenate(blocks, axis=1, dtype=np.float32).T
        if container.format.name != "aac" and stream.duration and stream.time_base:
            # The codec pads its last block; the container knows the true length.
            return samples[: round(stream.duration * stream.time_base * stream.rate)]
        return samples
