import json
import shutil

import numpy as np
import pytest

import musicbench
from musicbench.datamodules.synth.dataset import Synth, SynthLineups
from musicbench.errors import InputError
from musicbench.formats.tables import write_table
from musicbench.registry import TASKS
from musicbench.scoring.scorer import scorer_for
from tests import releases
from tests.helpers import cli, write


def own(tmp_path, task, reference, predictions, **options):
    files = write(tmp_path / "true.csv", reference), write(tmp_path / "said.csv", predictions)
    return musicbench.score(task, files[1], reference=files[0], **options)


def values(result):
    return {name: each.value for name, each in result.metrics.items()}


def write_synth_answers(task, place, blank=()):
    """The test pieces' own labels as predictions, with some left empty."""
    dataset, form = (SynthLineups if task == "zero-shot" else Synth)(), scorer_for(task).form
    scorer = dataset.scorer(task)
    true = {
        name: getattr(track, scorer.annotation)
        for name, track in dataset.load_tracks().items()
        if track.split == "test"
    }
    if form.item_suffix:
        distinct = {k: np.unique(v) if task == "transcription" else v for k, v in true.items()}
        form.write(
            {name: each[:0] if name in blank else each for name, each in distinct.items()}, place
        )
        return place
    rows = [
        {"id": f"{name}.wav"}
        | (
            {label: int(label in np.atleast_1d(each)) for label in scorer.labels}
            or {form.columns[0]: each}
        )
        for name, each in true.items()
    ]
    rows = [
        dict.fromkeys(row, "") | {"id": row["id"]} if row["id"][:-4] in blank else row
        for row in rows
    ]
    write_table(place / "answers.csv", rows)
    return place / "answers.csv"


@pytest.mark.parametrize("task", TASKS)
def test_every_task_in_both_forms_with_perfect_and_empty_predictions(tmp_path, task):
    perfect = write_synth_answers(task, tmp_path / "perfect")
    blank = {"synth-480", "synth-485"}
    gappy = write_synth_answers(task, tmp_path / "gappy", blank=blank)
    assert musicbench.score(f"{task}/synth", perfect).score.value == 1
    for target, options in ((f"{task}/synth", {}), (task, {"reference": perfect})):
        result = musicbench.score(target, gappy, name="gappy", **options)
        assert result.baseline.metrics[result.primary].value < 0.9 < result.score.value < 1
        assert np.isfinite([list(dict(each).values()) for each in result.metrics.values()]).all()
        assert len(list(result.folder.glob("figures/*.png"))) == len(TASKS[task].figures) + (
            task == "tempo"
        )
        assert musicbench.score(target, result.folder, **options).metrics == result.metrics


@pytest.mark.parametrize(
    "name", ["instruments/irmas", "tempo/gtzan", "transcription/maps", "genre/gtzan"]
)
def test_a_runs_predictions_score_as_the_run_did(trained, generated, name):
    scored, run = musicbench.score(name, trained[name].folder, data=generated), trained[name]
    assert (scored.fingerprint, scored.metrics, scored.baseline) == (
        run.fingerprint,
        run.metrics,
        run.baseline,
    )


def test_a_dataset_needs_no_audio_and_other_splits_are_ignored_and_counted(tmp_path):
    home = releases.gtzan(tmp_path)
    shutil.rmtree(home / "genres")
    predictions = shutil.copytree(home / "gtzan_tempo_beat/tempo", tmp_path / "mine")
    write(predictions / "gtzan_blues_00085.bpm", "55")
    write(predictions / "gtzan_blues_00080.bpm", "nan")  # a training clip
    write(predictions / "._gtzan_blues_00085.bpm", b"\0" * 211)
    record = json.loads(
        cli("score", "tempo/gtzan", predictions, "--data", tmp_path, "--json").stdout
    )
    assert (record["items"], record["ignored"], record["overlap"]) == (8, 15, "unknown")
    assert record["metrics"]["accuracy1"]["value"] == 7 / 8
    assert not (tmp_path / "results").exists()
    with pytest.raises(InputError, match=r"blues.00080: .*not a finite number"):
        musicbench.score("tempo/gtzan@all", predictions, data=tmp_path)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ("id,bpm\na,120\n", "lacks 1 of the 2 test items: b"),
        ("id,bpm\na,120\nb,1\nc,1\n", "ids that .* does not have: c"),
        ("id,bpm\na,120\nb,1\nx/a.wav,1\n", "repeated ids: a, x/a.wav"),
        ("id,bpm\na,inf\nb,NaN\n", "(?s)a: 'inf' is not a finite.*b: 'NaN'"),
        ("id,speed\na,120\nb,1\n", "no column named bpm"),
        ("id,bpm,predicted\na,120,60\nb,100,50\n", "bpm and predicted may each hold the answer"),
        ("id,bpm\na,#N/A\nb,1\n", "spreadsheet's error"),
        (",bpm\n0,120\n1,100\n", "no header line"),
        ("a,120\nb,1\n", "no header line"),
        ("id,bpm\n", "holds no items"),
    ],
)
def test_bad_predictions_are_refused_naming_the_items(tmp_path, predictions, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, "tempo", "id,bpm\na,120\nb,100\n", predictions)


@pytest.mark.parametrize(
    "predictions",
    [
        "id,labels\na,gel;voi\nb,gel\nc,\n",
        "Labels\tFile\nGEL VOI\tx/a.wav\ngel\tx/b.wav\n\tx/c.wav\n",
        ",id,labels,confidence\n0,a,\"['gel', 'voi']\",0.3\n1,b,['gel'],0.2\n2,c,[],0.1\n",
        "id;voi;gel;pia\na;0,9;0,8;0,1\nb;0,2;0,6;0,3\nc;0,1;0,1;0,4\n",
        "id,voi,gel,pia\na,1,1,0\nb,0,1,0\nc,0,0,0\n",
    ],
)
@pytest.mark.parametrize(
    "reference",
    ["id,labels\na,voi;gel\nb,pia\nc,gel\n", "id,gel,pia,voi\na,1,0,1\nb,0,1,0\nc,1,0,0\n"],
)
def test_label_tables_in_their_usual_shapes(tmp_path, reference, predictions):
    found = values(own(tmp_path, "instruments", reference, predictions))
    # Two hits, one false alarm and two misses.
    assert (found["f1_micro"], found["exact_match"]) == pytest.approx((4 / 7, 1 / 3))
    assert ("lrap" in found) == ("0,9" in predictions)


@pytest.mark.parametrize(
    ("task", "predictions", "message"),
    [
        ("instruments", "id,x,y\na,2.5,-1\nb,0,1\n", "outside 0 to 1"),
        ("instruments", "id,x\na,0.5\nb,0.1\n", "no scores for y"),
        ("instruments", "id,labels\na,big drum\nb,y\n", "one label or several"),
        ("tagging", "id,labels\na,x\nb,y\n", "one score column a label"),
        ("tagging", "id,x,y\na,0.5,\nb,nan,1\n", "(?s)a: '' is not a number.*b: 'nan'"),
        ("genre", "id,label,prediction\na,x,y\nb,y,x\n", "may each hold the answer"),
        ("genre", "id,label,x,y\na,x,0.1,0.9\nb,y,0.8,0.2\n", "may be the truth"),
        ("genre", "id,label\na,x;y\nb,y\n", "may have one"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, task, predictions, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, task, "id,label\na,x\nb,y\n", predictions)


def test_labels_of_ones_own_match_across_spellings_and_strangers_count_as_wrong(tmp_path):
    reference = "id,label,group\na,Hip Hop,1\nb,C#,1\nc,C,2\nd,rock,2\n"
    perfect = own(tmp_path, "genre", reference, "id,label\na,hip-hop\nb,c#\nc,c\nd,ROCK\n")
    other = own(tmp_path, "genre", reference, "id,label\na,hiphop\nb,C\nc,c\nd,polka\n")
    assert (perfect.score.value, other.score.value, other.groups) == (1, 0.5, 2)
    assert other.fingerprint == perfect.fingerprint


@pytest.mark.parametrize(
    ("task", "reference", "predictions", "expected"),
    [
        ("tempo", "id,bpm\n002,90\n005,120\n", ",bpm\n5,120\n2,90\n", 1),
        (
            "tempo",
            "id,file,bpm\n1,a,90\n2,b,120\n",
            "ID,File Name,Tempo (BPM)\n1,b,120\n2,a,90\n",
            1,
        ),
        ("key", "id,key\na,Db:min\nb,C\n", "id,key,scale\na,C#,minor\nb,C,major\n", 1),
        ("genre", 'id,genre\na,"Folk, World"\nb,x\n', 'id,predicted\na,"folk, world"\nb,x\n', 1),
        (
            "instruments",
            "id,genre,x,y\na,jazz,1,0\nb,rock,0,1\n",
            "id,genre,x,y\na,jazz,0,1\nb,rock,1,0\n",
            0,
        ),
        ("instruments", "id,x,y\na,x,\nb,,x\n", "id,x,y\na,True,False\nb,False,True\n", 1),
        ("genre", "id,label\na,x\nb,y\n", "id,x,y,year\na,0.8,0.1,1999\nb,0.1,0.8,2001\n", 1),
        ("genre", "id,label\na,x\nb,y\n", "id,x,y,z\na,0.8,0.1,0.1\nb,0.1,0.3,0.6\n", 0.5),
        ("tagging", "id,x,score\na,1,0\nb,0,1\n", "id,x,score\na,0.9,0.9\nb,0.1,0.1\n", 0.5),
    ],
)
def test_columns_mean_what_their_writer_meant(tmp_path, task, reference, predictions, expected):
    assert own(tmp_path, task, reference, predictions).score.value == expected


def test_the_predictions_spelling_stays_out_of_the_fingerprint(tmp_path):
    tables = "id,hiphop,x\na,0.9,0.1\nb,0,1\n", "id,label\na,Hip Hop\nb,x\n"
    results = [own(tmp_path, "genre", "id,label\na,hip-hop\nb,x\n", each) for each in tables]
    assert results[0].fingerprint == results[1].fingerprint


def test_files_of_one_name_in_swapped_folders_are_not_matched(tmp_path):
    with pytest.raises(InputError, match="another folder"):
        own(tmp_path, "tempo", "id,bpm\nrock/1,90\njazz/2,80\n", "id,bpm\njazz/1,90\nrock/2,80\n")


def test_an_empty_file_of_any_kind_scores_as_wrong(tmp_path):
    reference = releases.midi_file(tmp_path / "true.mid", [(0.5, 1, 69, 80)])
    for name in ("a.mid", "a.jams", "a.txt"):
        assert (
            musicbench.score(
                "transcription", write(tmp_path / name, ""), reference=reference
            ).score.value
            == 0
        )


def test_logits_rank_as_they_are(tmp_path):
    reference, logits = "id,tag\na,\nb,\nc,x\nd,x\n", "id,x\na,-2\nb,0.9\nc,1.5\nd,2\n"
    assert own(tmp_path, "tagging", reference, logits).score.value == 1


def test_notes_without_velocities_leave_that_metric_absent(tmp_path):
    reference = releases.midi_file(tmp_path / "true.mid", [(0.5, 1, 69, 80), (1, 2, 57, 60)])
    found = values(
        musicbench.score(
            "transcription", write(tmp_path / "b.txt", "0.5 1 440"), reference=reference
        )
    )
    assert found["note_f1"] == pytest.approx(2 / 3) and "note_offset_velocity_f1" not in found


def test_a_stored_score_is_not_replaced_by_accident(tmp_path):
    def store(bpm, **options):
        return own(
            tmp_path, "tempo/mine", "id,bpm\na,120\n", f"id,bpm\na,{bpm}\n", name="x", **options
        )

    first = store(120)
    assert store(120) == first and first.folder.as_posix() == "results/x/tempo/mine"
    with pytest.raises(InputError, match="--force"):
        store(60)
    notes = write(first.folder / ".git/thesis.tex", "keep")
    assert store(60, force=True).score.value == 0
    assert notes.read_text() == "keep"
