"""Embeddings on disk, under their encoder's key and their audio's. Each file appears whole."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from musicbench.arrays import is_sound, mapped, store_array
from musicbench.audio.cache import CachedAudio
from musicbench.cache import NAME_FILE, embeddings_folder
from musicbench.encoders import base
from musicbench.errors import InputError
from musicbench.files import checksum, digest, exclusively, whole
from musicbench.models.precision import in_float32
from musicbench.progress import in_threads, say

SPARE_BYTES = 10**9
MOST_AT_ONCE = 4  # each takes about a gigabyte


class Store:
    """Every layer pooled, and frames only of the layers that are asked for."""

    def __init__(self, encoder: base.Encoder) -> None:
        self.encoder = encoder
        ours = [checksum(file) for file in sorted(Path(base.__file__).parent.glob("*.py"))]
        self.folder = embeddings_folder() / digest(encoder.key, ours)[:16]

    def fill(
        self, audios: Iterable[CachedAudio], layers: Sequence[int], device: torch.device
    ) -> None:
        """Encode what is lacking, after saying how much it takes."""
        distinct = {audio.key: audio for audio in audios}
        lacking = [each for key, each in distinct.items() if not self._has(key, layers)]
        if not lacking:
            return
        sample, size = self.encoder.sample, 0
        for audio in lacking:
            frames = audio.samples // self.encoder.hop + 1 if layers else 0
            size += 4 * (
                sample.pooled.numel() + sum(frames * sample.frames[n].shape[1] for n in layers)
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(self.folder).free
        kept = f", and the frames of layers {', '.join(map(str, layers))}" if layers else ""
        amount = f"{size / 1e9:.2f} GB for {len(lacking)} files: every layer pooled{kept}"
        if size + SPARE_BYTES > free:
            raise InputError(
                f"The embeddings need {amount}. {self.folder.parent} has {free / 1e9:.2f} GB free. "
                "Set fewer `frame_layers` or `train_hours`, run `musicbench cache clear`, or move "
                "MUSICBENCH_CACHE."
            )
        say(f"  encoding {amount}")

        def encode(audio: CachedAudio) -> None:
            self.get(torch.from_numpy(audio.read()), audio.key, layers, device)

        # On a CPU, files side by side keep the cores busier than one file spread over all of them.
        threads = torch.get_num_threads()
        at_once = (
            min(threads, MOST_AT_ONCE) if self.encoder.threadsafe and device.type == "cpu" else 1
        )
        try:
            torch.set_num_threads(threads // at_once)
            with in_float32(device):
                in_threads(encode, lacking, "  encoding", at_once)
        finally:
            torch.set_num_threads(threads)

    def get(
        self, audio: Tensor, key: str | None, layers: Sequence[int], device: torch.device
    ) -> list[np.ndarray]:
        """The pooled layers, and then each one's frames. Audio without a key is not stored."""
        if key and self._has(key, layers):
            return self.stored(key, layers)
        if key is None:
            return self._encode(audio, layers, device)
        paths = self._paths(key, layers)
        with exclusively(paths[0].parent):  # of all runs that share the cache, one encodes it
            if self._has(key, layers):
                return self.stored(key, layers)
            arrays = self._encode(audio, layers, device)
            if not (self.folder / NAME_FILE).exists():
                with whole(self.folder / NAME_FILE) as scratch:
                    scratch.write_text(self.encoder.name, "utf-8")
            for path, array in zip(paths, arrays, strict=True):
                store_array(path, array)
        return arrays

    def stored(self, key: str, layers: Sequence[int]) -> list[np.ndarray]:
        return [mapped(path) for path in self._paths(key, layers)]

    def _encode(
        self, audio: Tensor, layers: Sequence[int], device: torch.device
    ) -> list[np.ndarray]:
        device = self.encoder.on(device)
        with torch.no_grad(), in_float32(device):
            pooled, frames = self.encoder.embed(audio.to(device), layers)
        return [each.cpu().numpy() for each in (pooled, *frames)]

    def _has(self, key: str, layers: Sequence[int]) -> bool:
        return all(map(is_sound, self._paths(key, layers)))

    def _paths(self, key: str, layers: Sequence[int]) -> list[Path]:
        parts = "pooled", *(f"layer{layer}" for layer in layers)
        return [self.folder / key[:2] / f"{key}.{part}.npy" for part in parts]
