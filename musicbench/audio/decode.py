"""Any audio file as mono float32 samples."""

import mmap
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile
import soxr

from musicbench.errors import BadFile, reading

# In order of preference, where a dataset holds several copies of a track.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".au", ".aiff", ".aif", ".aifc", ".ogg", ".opus", ".mp3"),
    *(".m4a", ".aac", ".wma", ".mp4", ".webm"),
)
FORMATS = "WAV, FLAC, MP3, Ogg, Opus, AIFF, AU, M4A, AAC, WMA, MP4 or WebM"
LONGEST_HOURS = 4
BLOCK_SAMPLES = 1 << 20

# libsndfile reads a truncated file up to the cut, and says so only in its log.
_CUT_SHORT = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_OGG_CUT_SHORT = ("lacks an end-of-stream bit", "Junk after the last page")
_UNKNOWN_LENGTH = 0x7F000000  # programs that write to a pipe declare 2 GB or more
_UNKNOWN_FRAMES = 2**63 - 1  # and a FLAC from a pipe declares nothing
_MP3_TAG = re.compile(rb"(?:Xing|Info)\0\0\0.{5}(.{4})", re.DOTALL)  # flags, frames, and bytes


class Sound(Protocol):
    samplerate: int
    channels: int
    frames: int

    def blocks(self, samples: int) -> Iterator[np.ndarray]: ...


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile seeks after every block, and a seek garbles the next frames of an MP3."""
        return False

    def blocks(self, samples: int) -> Iterator[np.ndarray]:
        total = 0
        while len(block := self.read(samples, dtype="float32", always_2d=True)):
            total += len(block)
            yield block
        # An MP3 states its length only in a Xing or Info frame. Without one, `frames` is a guess.
        seconds, declared = total / self.samplerate, self.frames / self.samplerate
        if seconds < 0.9 * declared - 1 and _mp3_tags(Path(self.name)):
            raise BadFile(Path(self.name), f"is cut short: {seconds:.1f} of {declared:.1f} s.")


def decode(path: Path, sample_rate: int) -> np.ndarray:
    """The mean of the file's channels, resampled; full scale is 1 in every format.

    Raises `BadFile` for a file that is undecodable, empty, cut short or too long.
    """
    # It grows in place, where joining a list of blocks would hold every sample twice.
    samples = bytearray()
    with reading(path, "audio"), opened(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, sample_rate, num_channels=1)
        mix = np.full(file.channels, 1 / file.channels, dtype=np.float32)
        try:
            for block in blocks_of(file):
                if not np.isfinite(mono := np.einsum("sc,c->s", block, mix)).all():
                    raise BadFile(path, "holds samples that are NaN or infinite.")
                samples.extend(resampler.resample_chunk(mono).data)
                _check_length(path, len(samples) / mono.itemsize / sample_rate)  # a header may lie
            samples.extend(resampler.resample_chunk(np.zeros(0, dtype=np.float32), last=True).data)
        finally:
            del resampler  # kept alive by an error, it would be reported as a leak at exit
    if not samples:
        raise BadFile(path, "holds no samples.")
    return np.frombuffer(samples, dtype=np.float32)


@contextmanager
def opened(path: Path) -> Iterator[Sound]:
    with path.open("rb"), _open(path) as file:  # the first says plainly why a file will not open
        if isinstance(file, _Sequential):
            _check_log(path, file.extra_info)
            if file.format == "OGG" and _is_chained(path):
                raise BadFile(path, "holds several Ogg streams in a row. Encode it again as one.")
        _check_length(path, file.frames / file.samplerate)
        yield file


def blocks_of(file: Sound) -> Iterator[np.ndarray]:
    """`[samples, channels]`, to the end."""
    return file.blocks(BLOCK_SAMPLES)


def stated_seconds(path: Path) -> float:
    """Without decoding. 0 for a file that cannot be opened."""
    try:
        with reading(path, "audio"), _open(path) as file:
            return file.frames / file.samplerate
    except BadFile:
        return 0.0


@contextmanager
def _open(path: Path) -> Iterator[Sound]:
    """By its content, whatever its suffix says: with libsndfile if that can, or else FFmpeg."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_Sequential(path))
        except soundfile.LibsndfileError:
            file = None
        if file is None or _misjudges_length(path, file):
            from musicbench.audio import containers  # FFmpeg is slow to load, and seldom needed

            try:
                sound = containers.opened_container(
                    path, also=None if file is None else file.format
                )
                file = stack.enter_context(sound)
            except containers.NotAContainer as error:
                raise BadFile(path, f"is damaged, or is not {FORMATS} audio.") from error
        yield file


def _misjudges_length(path: Path, file: soundfile.SoundFile) -> bool:
    """libsndfile stops at the length that it expects, without a word.

    For an MP3 that is the tag's, which covers only the first of joined files, or else a guess from
    the first frame's bit rate.
    """
    if file.format != "MP3":
        return file.format == "FLAC" and file.frames == _UNKNOWN_FRAMES
    if tags := _mp3_tags(path):
        return tags > 1
    from musicbench.audio import containers

    try:
        counted = containers.counted_seconds(path, also=file.format)
    except containers.NotAContainer:
        return False
    guess = file.frames / file.samplerate
    return counted > guess + containers.SLACK_SECONDS or guess > 3600 * LONGEST_HOURS


def _mp3_tags(path: Path) -> int:
    """How many Xing or Info frames it has: 0, 1, or 2 for several."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if not (tag := _MP3_TAG.search(content)):
            return 0
        near_its_end = tag.end() + int(0.9 * int.from_bytes(tag[1]))
        return 2 if _MP3_TAG.search(content, near_its_end) else 1


def _is_chained(path: Path) -> bool:
    """libsndfile would stop after the first stream. Each begins with a page marked so."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"OggS\0\x02" + bytes(8), 1) > 0


def _check_log(path: Path, log: str) -> None:
    if sizes := _CUT_SHORT.search(log):
        declared, present = map(int, sizes.groups())
        is_stated = declared < _UNKNOWN_LENGTH or "Riff size" in sizes[0]  # RF64's have 64 bits
        if is_stated and present < 0.99 * declared:
            raise BadFile(path, f"is cut short: {present:,} of {declared:,} bytes of audio.")
    if all(sign in log for sign in _OGG_CUT_SHORT):
        raise BadFile(path, "is cut short: its last page is incomplete.")


def _check_length(path: Path, seconds: float) -> None:
    if seconds > 3600 * LONGEST_HOURS:
        raise BadFile(path, f"is longer than the limit of {LONGEST_HOURS} hours, or is damaged.")
