"""References in which only some labels were ever asked about."""

from collections.abc import Collection, Iterator, Mapping, Sequence

PRESENT = 0.5


class PartialLabels(Collection[str]):
    """As a collection, the labels that are present. One without a likelihood is unknown."""

    def __init__(self, likelihoods: Mapping[str, float]) -> None:
        self.likelihoods = dict(sorted(likelihoods.items()))
        self._present = [label for label, each in self.likelihoods.items() if each >= PRESENT]

    def __contains__(self, label: object) -> bool:
        return label in self._present

    def __iter__(self) -> Iterator[str]:
        return iter(self._present)

    def __len__(self) -> int:
        return len(self._present)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartialLabels) and self.likelihoods == other.likelihoods

    def __repr__(self) -> str:
        return f"PartialLabels({self.likelihoods})"


def likelihoods_of(reference: Collection[str], labels: Sequence[str]) -> Mapping[str, float]:
    """Of the labels that are known. A plain collection knows all of them for certain."""
    if isinstance(reference, PartialLabels):
        return reference.likelihoods
    return {label: float(label in reference) for label in labels}
