"""What libsndfile cannot read: recordings of phones and browsers, and MP3 of unstated length."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from phonoscope.arrays import Floats

from .errors import cut_short, unreadable
from .truncation import ends_inside_an_aac_frame, is_part_of_an_mp3_frame

# No playlists: one under an audio name must not make FFmpeg open other files or addresses.
_FORMATS = "mov,aac,matroska,mp3,amr,asf,ogg,wav"
_STATE_THEIR_LENGTH = ("mov", "matroska")
_LENGTH_SLACK_S = 0.1  # a codec's delay and its last block


def rate_and_length(path: Path, longest_s: float) -> tuple[int, int]:
    """The length in samples comes from the packets, which is quick as none is decoded."""
    with _opened(path) as container:
        stream, last, length_s = container.streams.audio[0], None, 0.0
        for packet in container.demux(stream):
            if packet.size:
                last = packet
                end = (packet.pts or 0) + (packet.duration or 0) - (stream.start_time or 0)
                length_s = float(end * packet.time_base)
            if length_s > longest_s:
                return stream.cctx.rate, round(length_s * stream.cctx.rate)
        if last is None:
            raise unreadable("its audio track is empty")
        name = container.format.name
        if name == "mp3" and is_part_of_an_mp3_frame(bytes(last), stream.cctx.rate):
            raise cut_short("it ends in the middle of an MP3 frame")
        if name == "aac":
            with path.open("rb") as file:
                file.seek(last.pos or 0)
                if ends_inside_an_aac_frame(file.read()):
                    raise cut_short("it ends in the middle of an AAC frame")
        if name.startswith(_STATE_THEIR_LENGTH):
            stated_s = _stated_s(container)
            if last.is_corrupt or stated_s > length_s + _LENGTH_SLACK_S:
                raise cut_short(f"{length_s:.2f} of {stated_s:.2f} s are there")
        return stream.cctx.rate, round(length_s * stream.cctx.rate)


def decode(path: Path) -> Floats:
    """Samples by channels."""
    with _opened(path) as container:
        stream = container.streams.audio[0]
        to_float = av.AudioResampler(format="fltp")
        blocks = [
            converted.to_ndarray()
            for frame in container.decode(stream)
            for converted in to_float.resample(frame)
        ]
        if not blocks:
            raise unreadable("its audio track is empty")
        samples: Floats = np.concatenate(blocks, axis=1, dtype=np.float32).T
        if container.format.name.startswith("mov") and (stated_s := _stated_s(container)):
            return samples[: round(stated_s * stream.cctx.rate)]  # the codec pads its last block
        return samples


def _stated_s(container: av.container.InputContainer) -> float:
    """The audio's length by the header, or 0. A film may go on after its sound."""
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with av.open(str(path), options={"format_whitelist": _FORMATS}) as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise unreadable("it has no audio track")
            yield container
    except av.FFmpegError:
        raise unreadable("it is damaged, or not an audio format read here") from None
