"""Making audio worse in a set way. Its length and its timing stay as they were."""

import io
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import signal

from musicbench.audio.decode import BLOCK_SAMPLES, decode, opened
from musicbench.errors import InputError, reading, unknown

Random = np.random.RandomState  # NumPy keeps this generator's stream fixed across releases
MP3_RATES = 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320
MP3_DELAY = 1105  # samples, of the encoder and the decoder together


def _mp3(audio: np.ndarray, rate: int, kbps: float, random: Random) -> np.ndarray:
    # Under 32 kbit/s the format needs a lower sample rate.
    codec_rate, low, high = (44_100, 32, 320) if kbps >= 32 else (22_050, 8, 160)
    level = min((high - kbps) / (high - low), 0.9999)  # libsndfile refuses 1
    return _coded(audio, rate, codec_rate, format="MP3", bitrate_mode="CONSTANT", level=level)


def _opus(audio: np.ndarray, rate: int, kbps: float, random: Random) -> np.ndarray:
    return _coded(audio, rate, 48_000, format="OGG", subtype="OPUS", level=(256 - kbps) / 250)


def _coded(audio: np.ndarray, rate: int, codec_rate: int, level: float, **codec: str) -> np.ndarray:
    given, stream = soxr.resample(audio, rate, codec_rate), io.BytesIO()
    with soundfile.SoundFile(stream, "w", codec_rate, 1, compression_level=level, **codec) as file:
        for first in range(0, len(given), BLOCK_SAMPLES):
            file.write(given[first : first + BLOCK_SAMPLES])
    heard, _ = soundfile.read(io.BytesIO(stream.getvalue()), dtype="float32")
    if len(heard) != len(given):  # a low-rate MP3 has no room for the tag that states its delay
        heard = heard[MP3_DELAY:]
    return soxr.resample(heard, codec_rate, rate)


def _noise(audio: np.ndarray, rate: int, snr_db: float, random: Random) -> np.ndarray:
    return audio + random.standard_normal(len(audio)) * audio.std() * 10 ** (-snr_db / 20)


def _lowpass(audio: np.ndarray, rate: int, hertz: float, random: Random) -> np.ndarray:
    if hertz >= rate / 2:
        return audio
    return signal.sosfiltfilt(signal.butter(8, hertz, fs=rate, output="sos"), audio, padlen=0)


def _reverb(audio: np.ndarray, rate: int, seconds: float, random: Random) -> np.ndarray:
    """A tail of noise that falls 60 dB in `seconds`, with as much energy as the direct sound."""
    time = np.arange(round(seconds * rate)) / rate
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / seconds)
    response /= np.linalg.norm(response)
    response[0] = 1
    return signal.oaconvolve(audio, (response / np.sqrt(2)).astype(np.float32))


def _clipping(audio: np.ndarray, rate: int, percent: float, random: Random) -> np.ndarray:
    """Flatten the loudest `percent` of the samples that are not silent, and restore the level."""
    if not audio.any():
        return audio
    limit = np.percentile(abs(audio[audio != 0]), 100 - percent)
    clipped = audio.clip(-limit, limit)
    return clipped * (np.linalg.norm(audio) / np.linalg.norm(clipped))


class Kind(NamedTuple):
    apply: Callable[[np.ndarray, int, float, Random], np.ndarray]
    unit: str
    limits: tuple[float, float]
    sweep: tuple[float, ...]  # from mild to severe


KINDS = {
    "mp3": Kind(_mp3, "kbit/s", (8, 320), (128, 64, 32, 16)),
    "opus": Kind(_opus, "kbit/s", (6, 256), (64, 24, 12, 6)),
    "noise": Kind(_noise, "dB SNR", (-30, 100), (30, 20, 10, 0)),
    "lowpass": Kind(_lowpass, "Hz", (50, 24_000), (4000, 2000, 1000, 500)),
    "reverb": Kind(_reverb, "s RT60", (0.05, 20), (0.3, 1, 2, 4)),
    "clipping": Kind(_clipping, "% of samples", (0.01, 99), (1, 10, 30, 60)),
}


@dataclass(frozen=True)
class Degradation:
    """Its name is part of a protocol, so a kind that is to act differently needs a new name."""

    kind: str
    level: float

    def __str__(self) -> str:
        return f"{self.kind}={self.level:g}"

    @classmethod
    def parse(cls, text: str) -> "Degradation":
        kind, _, level = text.partition("=")
        unit, (low, high) = _kind(kind).unit, _kind(kind).limits
        try:
            number = float(f"{float(level):g}")  # no finer than its name
        except ValueError:
            number = np.nan
        if not low <= number <= high:
            raise InputError(f"{kind} takes a number from {low} to {high} ({unit}), not '{level}'.")
        if kind == "mp3" and number not in MP3_RATES:
            raise InputError(f"MP3's bit rates are {', '.join(map(str, MP3_RATES))}, not {level}.")
        return cls(kind, number)

    def of(self, path: Path, item: str, sample_rate: int) -> np.ndarray:
        """It acts at the file's own rate, so that every model is given the same sound."""
        with reading(path, "audio"), opened(path) as file:
            rate = file.samplerate
        clean = decode(path, rate)
        random = Random(zlib.crc32(item.encode()))
        worse = KINDS[self.kind].apply(clean, rate, self.level, random)[: len(clean)]
        worse = np.pad(worse, (0, len(clean) - len(worse))).astype(np.float32)
        return soxr.resample(worse, rate, sample_rate)


def degradations(requests: Iterable[str]) -> list[Degradation]:
    """From `mp3=64,32`, from `mp3` for its usual sweep, or from `all`."""
    found = []
    for request in requests:
        kinds, equals, levels = request.lower().replace(" ", "").replace(":", "=").partition("=")
        for kind in KINDS if kinds == "all" else kinds.split(","):
            wanted = levels.split(",") if equals else _kind(kind).sweep
            found += [Degradation.parse(f"{kind}={level}") for level in wanted]
    return list(dict.fromkeys(found))


def _kind(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("degradation", name, KINDS)
    return KINDS[name]
