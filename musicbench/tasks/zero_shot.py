"""Zero-shot tagging: a label's score is the cosine of its embedding and the recording's.

The task is built with the seen labels alone, and learns from nothing else. `ask` then names the
labels to score.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from musicbench.datamodules.instrument_vectors import instrument_vectors
from musicbench.datamodules.windows import Recording
from musicbench.errors import InputError, some
from musicbench.files import digest
from musicbench.formats.labels import Labels
from musicbench.models.words import RANDOM, prompted, word_vectors
from musicbench.tasks.windowing import ClipTask

if TYPE_CHECKING:  # `predict` should not wait for mirdata
    from musicbench.datamodules.base import Dataset

INSTRUMENT_VOTES: dict[str, Literal["confidence", "count"]] = {
    "instruments": "confidence",
    "instrument-counts": "count",
}
MOST_REMEMBERED = 1500  # test items, for the picture of the space

Prompt = Annotated[str, Field(pattern=r"\{\}")]


class ZeroShot(ClipTask):
    """For a model that embeds text itself, such as CLAP."""

    def __init__(self, *given: Any, prompt: Prompt = "{} music") -> None:
        super().__init__(*given)
        self.prompt, self.asked = prompt, self.scorer.labels
        self.remembered: dict[str, Tensor] = {}
        self._keys: Tensor | None = None

    def ask(self, labels: Sequence[str]) -> None:
        self.asked, self._keys = tuple(labels), None

    @property
    def seen_labels(self) -> Sequence[str]:
        return ()

    def embed_labels(self, labels: Sequence[str]) -> Tensor:
        return self.model.embed_text(prompted(labels, self.prompt))

    def embed_audio(self, outputs: Tensor) -> Tensor:
        """From the model's mean output on a recording."""
        return outputs

    @property
    def keys(self) -> Tensor:
        """The asked labels' embeddings, of unit length."""
        if self._keys is None:
            with torch.no_grad():
                self._keys = normalize(self.embed_labels(self.asked).cpu().float(), dim=1)
        return self._keys

    def scores(self, embedding: Tensor) -> Tensor:
        return self.keys @ embedding

    def likeness(self) -> Tensor:
        """Of each pair of asked labels, as the model hears them."""
        return self.keys @ self.keys.T

    def target(self, reference: Collection[str], start: float) -> Tensor:
        return torch.tensor([label in reference for label in self.scorer.labels])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not learn by gradients.")

    def activate(self, logits: Tensor) -> Tensor:
        return logits

    def decode(self, activation: np.ndarray, threshold: float) -> Labels:
        if not activation.any():
            return Labels((), dict.fromkeys(self.asked, 0.0))
        scores = self.scores(self._unit(activation))
        best = self.asked[int(scores.argmax())]
        return Labels((best,), dict(zip(self.asked, scores.tolist(), strict=True)))

    def predict_step(self, recording: Recording) -> tuple[str, Any]:
        activation = self.activation(recording.audio, recording.key)
        if len(self.remembered) < MOST_REMEMBERED and activation.any():
            self.remembered[recording.id] = self._unit(activation)
        return recording.id, self.decode(activation, 0)

    def _unit(self, activation: np.ndarray) -> Tensor:
        return normalize(self.embed_audio(torch.from_numpy(activation)), dim=-1)


class SideInformed(ZeroShot):
    """For a model that learns to meet fixed label vectors.

    With `calibrate`, a label's cosine becomes a z-score against its cosines on the training audio.
    Otherwise a label that lies near all music wins too often.
    """

    def __init__(
        self, *given: Any, words: str, prompt: str, shuffle: bool, calibrate: bool
    ) -> None:
        super().__init__(*given, prompt=prompt)
        self.words, self.shuffle, self.calibrate = words, shuffle, calibrate
        self.glossary: dict[str, Tensor] = {}
        """The vectors of the datasets' labels. Only the seen ones are read in training."""
        self.fitted: dict[str, Tensor] = {}

    @property
    def seen_labels(self) -> Sequence[str]:
        return self.scorer.labels

    def get_extra_state(self) -> dict[str, Any]:
        return {"glossary": self.glossary, "fitted": self.fitted}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.glossary, self.fitted, self._keys = (
            dict(state["glossary"]),
            dict(state["fitted"]),
            None,
        )

    @property
    def vocabulary(self) -> Sequence[str]:
        return list(self.glossary)

    @property
    def caveats(self) -> list[str]:
        applies = {
            "label vectors use test tracks": self.words in INSTRUMENT_VOTES,
            "control": self.shuffle or self.words == RANDOM,
        }
        return [caveat for caveat, holds in applies.items() if holds]

    def meet(self, dataset: "Dataset", tested: Sequence[str] = ()) -> None:
        labels = list(dict.fromkeys([*dataset.labels["tags"], *tested]))
        if self.words in INSTRUMENT_VOTES:
            known = instrument_vectors(dataset, INSTRUMENT_VOTES[self.words])
            if lacking := [label for label in labels if label not in known]:
                raise InputError(f"{dataset.name} gives no instruments for {some(lacking)}.")
            vectors = torch.tensor(np.array([known[label] for label in labels])).float()
        else:
            vectors = self._looked_up(labels)
        if self.shuffle:  # anew for each fold, so that one lucky order does not make the control
            seed = [self.settings.seed, zlib.crc32(" ".join(self.scorer.labels).encode())]
            vectors = vectors[np.random.RandomState(seed).permutation(len(labels))]
        self.glossary = dict(zip(labels, vectors, strict=True))

    def origin(self) -> str:
        # Coarsely, since a text encoder's last digits differ from machine to machine.
        vectors = torch.stack(list(self.glossary.values()))
        return digest((100 * vectors @ torch.arange(vectors.shape[1]).cos()).round().int().tolist())

    def vectors(self, labels: Sequence[str]) -> Tensor:
        """A word's is taken from the seen words' mean, and has unit length."""
        known = self.glossary | self._strangers([n for n in labels if n not in self.glossary])
        vectors = torch.stack([known[label] for label in labels])
        if self.words in INSTRUMENT_VOTES:
            return vectors
        seen = torch.stack([self.glossary[label] for label in self.scorer.labels])
        return normalize(vectors - seen.mean(dim=0), dim=1)

    def scores(self, embedding: Tensor) -> Tensor:
        if not (self.calibrate and self.fitted):
            return super().scores(embedding)
        return self.keys @ (embedding - self.fitted["usual"]) / self._deviations()

    def likeness(self) -> Tensor:
        if "covariance" not in self.fitted:
            return super().likeness()
        scaled = self.keys / self._deviations()[:, None]
        return scaled @ self.fitted["covariance"] @ scaled.T

    def conclude(self, recordings: Iterable[Recording]) -> None:
        if self.calibrate:
            self._calibrate(np.stack([self.activation(each.audio) for each in recordings]))

    def _calibrate(self, activations: np.ndarray) -> None:
        embeddings = self._unit(activations)
        self.fitted |= {"usual": embeddings.mean(0), "covariance": embeddings.T.cov(correction=0)}

    def _deviations(self) -> Tensor:
        variances = (self.keys @ self.fitted["covariance"] * self.keys).sum(dim=1)
        return variances.clamp(min=1e-12).sqrt()

    def _looked_up(self, labels: Sequence[str]) -> Tensor:
        return normalize(word_vectors(self.words, labels, self.prompt, self.settings.seed), dim=1)

    def _strangers(self, labels: Sequence[str]) -> dict[str, Tensor]:
        if not labels:
            return {}
        if self.words in INSTRUMENT_VOTES or self.shuffle:
            raise InputError(
                f"This model has no vector for {some(labels)}, since it learned without a "
                f"dictionary. It knows: {some(self.glossary, 40)}. For any word, train on a "
                "benchmark with `--set words=` a text encoder or a GloVe file."
            )
        witness = self.scorer.labels[0]
        again, *vectors = self._looked_up([witness, *labels])
        before = self.glossary[witness]
        if again.shape != before.shape or not torch.allclose(again, before, atol=1e-4):
            raise InputError(f"{self.words} no longer gives the vectors that this model learned.")
        return dict(zip(labels, vectors, strict=True))
