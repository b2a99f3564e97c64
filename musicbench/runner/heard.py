"""What a model has heard, so that it is never tested on that."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from musicbench.errors import InputError, some

if TYPE_CHECKING:  # `predict` should not wait for mirdata
    from musicbench.datamodules.splits import Subset


class Heard(BaseModel, frozen=True):
    """The items that trained a model or chose its epoch."""

    datasets: list[str] = []
    items: list[str] = []
    groups: list[str] = []
    """Both as `dataset/name`."""
    audio_hashes: list[str] = []
    recordings: list[str] = []
    """Both item by item."""
    partial: bool = False
    pretrained: dict[str, str] = {}
    """The weights that it began with, by name, with their hash. What those heard is not known."""
    itemised: bool = True
    """False for weights from elsewhere, of which at most the datasets are known."""

    @classmethod
    def of(cls, *subsets: "Subset") -> "Heard":
        tracks = [subset.tracks[item] for subset in subsets for item in subset.audio]
        return cls(
            datasets=list(dict.fromkeys(track.dataset_name for track in tracks)),
            items=[f"{track.dataset_name}/{track.track_id}" for track in tracks],
            groups=sorted({f"{track.dataset_name}/{track.group}" for track in tracks}),
            audio_hashes=[each.source_hash for subset in subsets for each in subset.audio.values()],
            recordings=[track.recording for track in tracks],
            partial=any(subset.partial for subset in subsets),
        )

    @property
    def is_known(self) -> bool:
        return self.itemised and not self.pretrained

    def refuse_to_test(self, benchmark: str, subset: "Subset") -> None:
        """Refuse items that were heard: by id, as the same recording, or as the very same file."""
        test = Heard.of(subset)
        if not self.itemised and (shared := {*self.datasets} & {*test.datasets}):
            raise InputError(f"These weights trained on {some(shared)}, which {benchmark} tests.")
        if twins := self.twins_in(subset):
            pairs = (item + f" (as {twin})" * (twin != item) for item, twin in twins.items())
            raise InputError(
                f"{benchmark} would test on {len(twins)} tracks that the model trains or validates "
                f"on: {some(pairs)}. Train without those, or test on another benchmark."
            )

    def twins_in(self, subset: "Subset") -> dict[str, str]:
        """The items that were heard, each with the name that it had then."""
        heard_as = {mark: item for item, marks in self._marks() for mark in marks}
        theirs = Heard.of(subset)._marks()
        return {
            item: heard_as[mark] for item, marks in theirs for mark in marks if mark in heard_as
        }

    def shared_groups(self, subset: "Subset") -> int | None:
        """Unknown across datasets, which name their artists and pieces differently."""
        test = Heard.of(subset)
        comparable = self.itemised and self.datasets == test.datasets
        return len({*self.groups} & {*test.groups}) if comparable else None

    def _marks(self) -> list[tuple[str, tuple[str, ...]]]:
        rows = zip(self.items, self.audio_hashes, self.recordings, strict=True)
        return [(row[0], row) for row in rows]
