"""Any audio file as mono float32 samples."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from musicbench.errors import BadFile, reading

# In order of preference, where a dataset holds several copies of a track.
AUDIO_SUFFIXES = (".wav", ".flac", ".au", ".aiff", ".aif", ".ogg", ".opus", ".mp3")
LONGEST_HOURS = 4
BLOCK_SAMPLES = 1 << 20

# libsndfile reads a truncated file up to the cut, and says so only in its log.
_CUT_SHORT = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_OGG_CUT_SHORT = ("lacks an end-of-stream bit", "Junk after the last page")
_UNKNOWN_LENGTH = 0x7F000000  # programs that write to a pipe declare 2 GB or more


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile seeks after every block, and a seek garbles the next frames of an MP3."""
        return False


def decode(path: Path, sample_rate: int) -> np.ndarray:
    """The mean of the file's channels, resampled; full scale is 1 in every format.

    Raises `BadFile` for a file that is undecodable, empty, cut short or too long.
    """
    # It grows in place, where joining a list of blocks would hold every sample twice.
    samples = bytearray()
    with reading(path, "audio"), opened(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, sample_rate, num_channels=1)
        mix = np.full(file.channels, 1 / file.channels, dtype=np.float32)
        for block in blocks_of(file):
            if not np.isfinite(mono := np.einsum("sc,c->s", block, mix)).all():
                raise BadFile(path, "holds samples that are NaN or infinite.")
            samples.extend(resampler.resample_chunk(mono).data)
        samples.extend(resampler.resample_chunk(np.zeros(0, dtype=np.float32), last=True).data)
        decoded = np.frombuffer(samples, dtype=np.float32)
        _check_mp3_length(path, file, len(decoded) / sample_rate)
    if not len(decoded):
        raise BadFile(path, "holds no samples.")
    return decoded


@contextmanager
def opened(path: Path) -> Iterator[soundfile.SoundFile]:
    with path.open("rb"), _open(path) as file:  # the first says plainly why a file will not open
        _check_header(path, file)
        yield file


def blocks_of(file: soundfile.SoundFile) -> Iterator[np.ndarray]:
    """`[samples, channels]`, to the end."""
    while len(block := file.read(BLOCK_SAMPLES, dtype="float32", always_2d=True)):
        yield block


def stated_seconds(path: Path) -> float:
    """From the header alone. 0 for a file that cannot be opened."""
    try:
        return soundfile.info(path).duration
    except soundfile.LibsndfileError:
        return 0.0


def _open(path: Path) -> soundfile.SoundFile:
    try:
        return _Sequential(path)
    except soundfile.LibsndfileError as error:
        problem = "is damaged, or is not WAV, FLAC, MP3, Ogg, Opus, AIFF or AU audio."
        raise BadFile(path, problem) from error


def _check_header(path: Path, file: soundfile.SoundFile) -> None:
    if sizes := _CUT_SHORT.search(file.extra_info):
        declared, present = map(int, sizes.groups())
        if declared < _UNKNOWN_LENGTH and present < 0.99 * declared:
            raise BadFile(path, f"is cut short: {present:,} of {declared:,} bytes of audio.")
    if all(sign in file.extra_info for sign in _OGG_CUT_SHORT):
        raise BadFile(path, "is cut short: its last page is incomplete.")
    if file.frames > LONGEST_HOURS * 3600 * file.samplerate:
        raise BadFile(path, f"is longer than the limit of {LONGEST_HOURS} hours, or is damaged.")


def _check_mp3_length(path: Path, file: soundfile.SoundFile, seconds: float) -> None:
    """An MP3 states its length only in a Xing or Info frame. Without one, `frames` is a guess."""
    declared = file.frames / file.samplerate
    if seconds < 0.9 * declared - 1 and re.search(rb"(Xing|Info)\0\0\0", path.read_bytes()):
        raise BadFile(path, f"is cut short: {seconds:.1f} of {declared:.1f} s.")
