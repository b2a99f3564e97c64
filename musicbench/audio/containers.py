"""What libsndfile cannot read, through PyAV's FFmpeg: M4A, AAC, MP4, WebM and WMA."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from musicbench.errors import BadFile

# No playlists, and no protocol to follow a link by: FFmpeg sees the one file that it is handed.
DEMUXERS = "mov,matroska,asf,aac"
NO_PROTOCOL = "none"
SLACK_SECONDS = 0.25  # containers round their length, and may count the codec's delay


class NotAContainer(Exception):
    """The file is in none of the formats."""


class Container:
    """The first audio stream, without its codec's delay and padding. Named as in soundfile."""

    def __init__(self, path: Path, container: InputContainer, also: str | None) -> None:
        if not container.streams.audio:
            raise BadFile(path, "has no audio track.")
        self._path, self._container, self._stream = path, container, container.streams.audio[0]
        self._stated = self._stated_seconds()
        self.seconds = self._stated or counted_seconds(path, also)
        packets = container.demux(self._stream)
        opening = next(packets)
        self._states_delay = opening.has_sidedata("skip_samples") or (opening.pts or 0) < 0
        self._frames = self._decode(chain([opening], packets))
        if (first := next(self._frames, None)) is None:
            raise BadFile(path, "holds no samples.")
        # Not from the header, which gives half the rate of HE-AAC.
        self._first, self.samplerate = first, first.sample_rate
        self.channels = first.layout.nb_channels
        self.frames = round(self.seconds * self.samplerate)

    def blocks(self, samples: int) -> Iterator[np.ndarray]:
        """`[samples or a few more, channels]`, to the end."""
        delay = self._unstated_delay()
        skip, held = max(0, delay), max(0, -delay)
        parts, total = [np.zeros((held, self.channels), dtype=np.float32)], 0
        for part in self._as_floats():
            if held >= samples:
                yield np.concatenate(parts)
                parts, held = [], 0
            parts.append(part[max(0, skip - total) :])
            held, total = held + len(parts[-1]), total + len(part)
        if self._stated:
            seconds = total / self.samplerate
            if seconds < min(0.99 * self._stated, self._stated - SLACK_SECONDS):
                raise BadFile(self._path, f"is cut short: {seconds:.1f} of {self._stated:.1f} s.")
            if self._is("mov") and 0 < (padding := total - self.frames) < len(parts[-1]):
                parts[-1] = parts[-1][:-padding]
        yield np.concatenate(parts)

    def _decode(self, packets: Iterable[av.Packet]) -> Iterator[Any]:
        for packet in packets:
            try:
                yield from packet.decode()
            except av.InvalidDataError as error:
                if not self._is("mp3"):  # which may hold tags between its frames
                    seconds = float((packet.pts or 0) * packet.time_base)
                    problem = f"is damaged or cut short at {seconds:.1f} s."
                    raise BadFile(self._path, problem) from error

    def _as_floats(self) -> Iterator[np.ndarray]:
        to_float = av.AudioResampler(format="flt")
        for frame in chain([self._first], self._frames):
            if (frame.sample_rate, frame.layout.nb_channels) != (self.samplerate, self.channels):
                raise BadFile(self._path, "changes its sample rate or its channels part way.")
            for converted in to_float.resample(frame):
                yield converted.to_ndarray().reshape(-1, self.channels)

    def _unstated_delay(self) -> int:
        """In samples. FFmpeg itself drops the delay that a file states."""
        codec = self._stream.codec_context.name
        if codec == "aac" and not self._states_delay:
            return self._first.samples  # every encoder starts with at least one frame of priming
        if codec in ("wmav1", "wmav2") and "Lavf" in self._container.metadata.get("encoder", ""):
            return -self._first.samples  # FFmpeg's decoder drops a frame more than its encoder adds
        return 0

    def _stated_seconds(self) -> float | None:
        stream, container = self._stream, self._container
        if self._is("mov") and stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if self._is("matroska") and (clock := stream.metadata.get("DURATION")):
            hours, minutes, seconds = map(float, clock.split(":"))
            start = (stream.start_time or 0) * (stream.time_base or 0)
            return 3600 * hours + 60 * minutes + seconds - float(start)
        # A video may outlast its sound, and the length of bare frames is a guess from their rate.
        if container.duration and len(container.streams) == 1 and not self._is("aac", "mp3"):
            return (container.duration - (container.start_time or 0)) / av.time_base
        return None

    def _is(self, *demuxers: str) -> bool:
        return self._container.format.name.partition(",")[0] in demuxers


@contextmanager
def opened_container(path: Path, also: str | None = None) -> Iterator[Container]:
    """`also` names one more format to allow: MP3 or FLAC."""
    with path.open("rb") as file, _demuxed(file, also) as container:
        yield Container(path, container, also)


def counted_seconds(path: Path, also: str | None) -> float:
    """From every packet's length, which needs no decoding."""
    with path.open("rb") as file, _demuxed(file, also) as container:
        stream = container.streams.audio[0]
        ticks = sum(packet.duration or 0 for packet in container.demux(stream))
        return float(ticks * (stream.time_base or 0))


def _demuxed(file: BinaryIO, also: str | None) -> InputContainer:
    demuxers = f"{DEMUXERS},{also.lower()}" if also else DEMUXERS
    allowed = {"format_whitelist": demuxers, "protocol_whitelist": NO_PROTOCOL}
    try:
        return av.open(file, "r", container_options=allowed, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        raise NotAContainer from error
