"""What a model gets of a track: its audio, clean or degraded, or its dataset's features."""

from collections.abc import Callable
from functools import partial

from musicbench.audio.cache import DECODING, CachedAudio, cache_audio, cache_samples
from musicbench.audio.degrade import Degradation
from musicbench.datamodules.base import Track
from musicbench.errors import BadFile, InputError


def hearing(
    sample_rate: int, features: str | None = None, degradation: str | None = None
) -> Callable[[Track], CachedAudio]:
    if features:
        return partial(_features, features, sample_rate)
    if degradation:
        return partial(_degraded, Degradation.parse(degradation), sample_rate)
    return lambda track: cache_audio(track.audio_path, sample_rate)


def _degraded(degradation: Degradation, sample_rate: int, track: Track) -> CachedAudio:
    path, item = track.audio_path, track.track_id
    method = [DECODING, str(degradation), item]
    return cache_samples(path, sample_rate, method, lambda: degradation.of(path, item, sample_rate))


def _features(name: str, rate: int, track: Track) -> CachedAudio:
    """They are laid end to end, as samples are."""
    path = track.file(name)
    if path is None and not hasattr(track, name):
        raise InputError(f"This model takes {name} features, which {track.dataset_name} lacks.")
    if path is None:
        raise BadFile(track.audio_path.with_suffix(f".{name}"), "is missing.")
    return cache_samples(path, rate, name, lambda: getattr(track, name).ravel())
