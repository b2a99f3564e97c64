"""`musicbench score`."""

import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from musicbench.benchmark import benchmarks
from musicbench.errors import BadFile, InputError, each_item, some
from musicbench.files import PathLike, checksum, digest, flattened
from musicbench.formats.answers import Answer, find_answers
from musicbench.formats.form import PREDICTIONS_FOLDER, PREDICTIONS_TABLE
from musicbench.formats.ids import in_another_folder, match_ids, short_ids
from musicbench.progress import say
from musicbench.registry import TASKS
from musicbench.results.assess import Exam, environment
from musicbench.results.record import Result
from musicbench.results.store import NAME, Slot
from musicbench.scoring.scorer import Item, scorer_for


@dataclass(frozen=True)
class Submission:
    """Predictions matched to an exam."""

    exam: Exam
    predictions: dict[str, Any]
    answers: dict[str, Answer]
    facts: dict[str, Any]
    """The fields of the `Result` that describe the references."""


def score(
    benchmark: str,
    predictions: PathLike,
    *,
    reference: PathLike | None = None,
    data: PathLike | None = None,
    name: str | None = None,
    out: PathLike = "results",
    trained_on: Sequence[str] = (),
    overlap: Literal["yes", "no", "unknown"] = "unknown",
    force: bool = False,
) -> Result:
    """Score another program's output. It needs annotations, but no audio.

    Args:
        benchmark: Such as `tempo/gtzan`, or `tempo/gtzan@all` for the whole dataset. With
            `reference`, a task, or `task/name` to name your own set.
        predictions: A table, or a folder with one file an item.
        reference: Your own annotations, in the same forms.
        data: The folder of datasets. By default `MUSICBENCH_DATA`.
        name: Store the result under this name, to rank it beside others. By default it is not.
        out: It goes to `<out>/<name>/<task>/<dataset>`.
        trained_on: What the system trained on, for the leaderboard.
        overlap: Whether that includes any test item.
        force: Replace a different result of that name.

    Raises:
        InputError: Ids are missing, unknown or repeated, or a value cannot be read.
    """
    if overlap not in ("yes", "no", "unknown"):
        raise InputError(f"--overlap is yes, no or unknown, not '{overlap}'.")
    source, target = Path(predictions).expanduser(), benchmark.strip().lower()
    own = None if reference is None else Path(reference).expanduser()
    submission = (
        _against_own(target, source, own) if own else _against_dataset(benchmark, source, data)
    )
    exam, system = submission.exam, source.absolute().name if name is None else name
    files = sorted({answer.file for answer in submission.answers.values()})
    training = flattened([trained_on])
    request: dict[str, Any] = {"trained_on": training, "overlap": overlap}

    def result_of(folder: Path | None) -> Result:
        return Result(
            **exam.assess(submission.predictions, folder),
            **submission.facts,
            system=system,
            model=system,
            trained_on=training,
            overlap=overlap,
            provenance={"request": request, "data_hash": exam.fingerprint, **environment()},
        )

    if name is None:
        return result_of(None)
    from musicbench.reports.figures import draw_figures  # matplotlib is slow to import

    request["predictions"] = digest([(file.name, checksum(file)) for file in files])
    slot = Slot(Path(out).expanduser(), name, exam.benchmark, request, force)
    with slot.locked():
        if finished := slot.finished(exam.fingerprint):
            return finished
        slot.spare(source, *([own] if own else []))
        with slot.staging(exam.fingerprint) as staged:
            result = result_of(staged)
            _keep(submission.answers, staged)
            draw_figures(result, exam.references, submission.predictions, staged)
            result.save(staged)
    say(f"Stored in {slot.folder}")
    return Result.load(slot.folder)


def _against_dataset(target: str, source: Path, data: PathLike | None) -> Submission:
    # mirdata is slow to import, and a user's own references do without it.
    from musicbench.datamodules.locate import better_folder, data_folder, datasets_to_test
    from musicbench.datamodules.own import named_benchmark
    from musicbench.datamodules.splits import annotated, scorer_of

    if (task := target.strip().lower()) in TASKS:
        names = some(name for name, each in benchmarks().items() if each.task == task)
        raise InputError(
            f"Name a benchmark ({names}), or give your own annotations with --reference."
        )
    benchmark, folder = named_benchmark(target), data_folder(data)
    dataset, *_ = datasets = datasets_to_test(benchmark, folder)
    scorer = scorer_of(benchmark, dataset)
    test = annotated(benchmark, datasets, "test", scorer.annotation) if dataset.entries else None
    if test is None or not test.items:
        where = f"Found no {scorer.annotation} annotations in {folder}" if folder else "Give --data"
        raise InputError(
            f"{where} for {target}.{better_folder(folder)} To get them: {dataset.how_to_get}"
        )
    training = annotated(benchmark, datasets, "train", scorer.annotation).items
    found = find_answers(source, scorer.form)
    ids = match_ids([answer.name for answer in found], dataset.entries, prefix=benchmark.short_name)
    answers = _wanted(source, found, ids, [item.id for item in test.items], benchmark.dataset)
    predictions = scorer.form.settle(each_item(answers, lambda each: each.load()), scorer.labels)
    facts = {
        "group_unit": dataset.group_unit,
        "partial": test.partial,
        "synthetic": dataset.synthetic,
        "excluded": {"test": test.excluded} if test.excluded else {},
        "ignored": _ignored(found, answers),
    }
    exam = Exam.of(benchmark, scorer, test.items, training)
    return Submission(exam, predictions, answers, facts)


def _against_own(target: str, source: Path, reference: Path) -> Submission:
    task, _, name = target.partition("/")
    form, benchmark = scorer_for(task).form, f"{task}/{name or 'custom'}"
    if benchmark.partition("@")[0] in benchmarks():
        raise InputError(f"{benchmark} has its own annotations. With --reference, write '{task}'.")
    if name and not NAME.fullmatch(name):
        raise InputError(f"'{name}' cannot name a set of references. Use letters, digits, - and _.")
    listed, found = find_answers(reference, form), find_answers(source, form)
    known = short_ids([each.name for each in listed])
    _refuse_repeats(reference, listed, known)
    truths = dict(sorted(zip(known, listed, strict=True), key=lambda pair: pair[0]))
    one_pair = all(len(each) == 1 and each[0].is_whole_file for each in (listed, found))
    one_pair = one_pair and reference.is_file() and source.is_file()
    ids = known if one_pair else match_ids([each.name for each in found], known)

    try:
        values = each_item(truths, lambda each: each.load())
    except InputError as error:
        raise BadFile(reference, str(error)) from None
    unannotated = {
        item: "has no annotation." for item, value in values.items() if form.lacks_annotation(value)
    }
    values = {item: value for item, value in values.items() if item not in unannotated}
    if not values:
        raise BadFile(reference, "holds no annotation that is not empty.")
    answers = _wanted(source, found, ids, values, str(reference))
    pairs = [each.name for each in answers.values()], [truths[item].name for item in answers]
    if strays := in_another_folder(*pairs, [each.name for each in listed]):
        raise BadFile(source, f"has {some(strays)}, which the references have in another folder.")
    labels, references, predictions = form.adopt(
        values, each_item(answers, lambda each: each.load())
    )
    items = [Item(item, truths[item].group or item, each) for item, each in references.items()]
    scorer = scorer_for(task, labels)
    facts = {
        "group_unit": "group" if any(each.group for each in listed) else "item",
        "excluded": {"test": unannotated} if unannotated else {},
        "ignored": _ignored(found, answers),
    }
    return Submission(
        Exam(benchmark, 1, scorer.headline[0], scorer, items), predictions, answers, facts
    )


def _wanted(
    source: Path,
    found: Sequence[Answer],
    ids: Sequence[str | None],
    wanted: Collection[str],
    owner: str,
) -> dict[str, Answer]:
    """One answer for each wanted item. Answers for other known items are passed over."""
    _refuse_repeats(source, found, ids)
    given = dict(zip(ids, found, strict=True))
    problems = []
    if strangers := [each.name for each, item in zip(found, ids, strict=True) if item is None]:
        problems.append(f"has {len(strangers)} ids that {owner} does not have: {some(strangers)}")
    if missing := [item for item in wanted if item not in given]:
        problems.append(
            f"lacks {len(missing)} of the {len(wanted)} test items: {some(missing)}. "
            "For an item without an answer, give an empty cell or file"
        )
    if problems:
        raise BadFile(source, "; it ".join(problems) + ".")
    return {item: given[item] for item in wanted}


def _refuse_repeats(source: Path, found: Sequence[Answer], ids: Sequence[str | None]) -> None:
    uses = Counter(filter(None, ids))
    if repeated := [
        each.name for each, item in zip(found, ids, strict=True) if uses[item or ""] > 1
    ]:
        raise BadFile(source, f"has repeated ids: {some(repeated, 6)}. Keep one answer an item.")


def _ignored(found: Sequence[Answer], used: Mapping[str, Answer]) -> int:
    if count := len(found) - len(used):
        say(
            f"Ignored {count} predictions for items that are in other splits or have no annotation."
        )
    return count


def _keep(answers: Mapping[str, Answer], folder: Path) -> None:
    """Copy the user's own files: converting them could round what was scored."""
    for answer in answers.values():
        place = Path(PREDICTIONS_FOLDER, answer.name) if answer.is_whole_file else PREDICTIONS_TABLE
        if not (folder / place).exists():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(answer.file, folder / place)
