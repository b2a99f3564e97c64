"""Every task, model and dataset by name. Code is named as `module:attribute` and loaded on use.

Models and datasets are found in their folders. Our tasks are listed here, because each has its
scorer and its figures in files of their own, which must load without torch.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from musicbench.entries import ModelEntry, TaskEntry, declared_in
from musicbench.errors import unknown
from musicbench.plugins import plugged_in
from musicbench.user_code import cached_by_plug_ins, load_code

T = TypeVar("T")
PACKAGE = Path(__file__).parent


class Index(Mapping[str, T]):
    """Ours, then the plug-ins'. It is made when first read, so quick commands stay quick."""

    def __init__(self, kind: str, expected: type[T], ours: Callable[[], dict[str, T]]) -> None:
        def entries() -> dict[str, T]:
            built_in = ours()
            return built_in | plugged_in(kind, built_in, expected)

        self.entries = cached_by_plug_ins(entries)

    def __getitem__(self, name: str) -> T:
        return self.entries()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries())

    def __len__(self) -> int:
        return len(self.entries())


def _declared_below(folder: str) -> dict[str, Any]:
    found = {}
    for file in (PACKAGE / folder).rglob("[!.]*.py"):
        module = ".".join(file.with_suffix("").relative_to(PACKAGE.parent).parts)
        for each in declared_in(file, module):
            try:
                if each.name in found:
                    raise ValueError("its name is taken")
                found[each.name] = each.entry
            except ValueError as error:
                raise ValueError(f"{file}:{each.class_name}: {error}") from None
    return dict(sorted(found.items()))


OUR_TASKS = {
    "instruments": TaskEntry(
        module="musicbench.tasks.instruments:Instruments",
        scorer="musicbench.scoring.instruments:InstrumentScorer",
        figures=(
            "musicbench.reports.label_figures:f1_by_label",
            "musicbench.reports.label_figures:confusion_by_label",
            "musicbench.reports.label_figures:class_counts",
        ),
        default_model="mel-cnn",
        extras={"timeline": "musicbench.runner.extras:LABELS_OVER_TIME"},
    ),
    "tempo": TaskEntry(
        module="musicbench.tasks.tempo:Tempo",
        scorer="musicbench.scoring.tempo:TempoScorer",
        figures=("musicbench.reports.figures:tempo_scatter",),
        default_model="periodicity-net",
        extras={"timeline": "musicbench.runner.extras:TEMPOGRAM"},
    ),
    "transcription": TaskEntry(
        module="musicbench.tasks.transcription:Transcription",
        scorer="musicbench.scoring.transcription:TranscriptionScorer",
        figures=("musicbench.reports.note_figures:note_errors",),
        extras={"timeline": "musicbench.runner.extras:PIANO_ROLL"},
        default_model="harmonic-cnn",
    ),
    "genre": TaskEntry(
        module="musicbench.tasks.genre:Genre",
        scorer="musicbench.scoring.genre:GenreScorer",
        figures=("musicbench.reports.label_figures:confusion_matrix",),
        default_model="texture-cnn",
    ),
    "key": TaskEntry(
        module="musicbench.tasks.key:Key",
        scorer="musicbench.scoring.key:KeyScorer",
        figures=("musicbench.reports.label_figures:key_errors",),
        default_model="key-net",
    ),
    "beat": TaskEntry(
        module="musicbench.tasks.beat:Beat",
        scorer="musicbench.scoring.beat:BeatScorer",
        figures=("musicbench.reports.figures:beat_rates",),
        default_model="tcn",
        teaches=("tempo",),
        extras={"clicks": "musicbench.runner.extras:CLICKS"},
    ),
    "tagging": TaskEntry(
        module="musicbench.tasks.tagging:Tagging",
        scorer="musicbench.scoring.tagging:TaggingScorer",
        figures=("musicbench.reports.label_figures:by_class",),
        default_model="mel-cnn",
        extras={"timeline": "musicbench.runner.extras:LABELS_OVER_TIME"},
    ),
    "zero-shot": TaskEntry(
        module="musicbench.tasks.zero_shot_learners:Siamese",
        scorer="musicbench.scoring.zero_shot:ZeroShotScorer",
        figures=("musicbench.reports.label_figures:by_class",),
        model_figures="musicbench.reports.space:space_figures",
        default_model="texture-ridge",
        takes_any_label=True,
    ),
}


def _our_models() -> dict[str, ModelEntry]:
    """Those on an encoder do every task, a plug-in's too."""
    place, tasks = "musicbench.encoders.probe", tuple(TASKS)
    ridge = {"zero-shot": "musicbench.tasks.zero_shot_learners:Ridge"}
    linear = "With --encoder: a linear head on the layer that validation picks"
    marble = "With --encoder: MARBLE's head and grid"
    return _declared_below("models") | {
        "probe": ModelEntry(f"{place}:Probe", tasks, linear, ridge),
        "marble-probe": ModelEntry(f"{place}:MarbleProbe", tasks, marble, ridge),
        "fine-tuned": ModelEntry(f"{place}:FineTuned", tasks, "With --encoder: all of it learns"),
    }


TASKS = Index("tasks", TaskEntry, lambda: OUR_TASKS)
MODELS = Index("models", ModelEntry, _our_models)
DATASETS = Index("datasets", str, lambda: _declared_below("datamodules"))


def names_code(model: str) -> bool:
    """Whether it is the user's own `module:Class`, and no registered name."""
    return ":" in model


def model_entry(name: str) -> ModelEntry:
    """A registered model, or the user's own `module:Class`, which may list its `tasks`."""
    if not names_code(name):
        return look_up("model", name, MODELS)
    return ModelEntry(name, tuple(getattr(load_code(name), "tasks", TASKS)), "")


def look_up(kind: str, name: str, entries: Mapping[str, T]) -> T:
    if name not in entries:
        raise unknown(kind, name, entries)
    return entries[name]
