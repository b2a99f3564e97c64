"""Users' own models, checkpoints, datasets and plug-ins."""

import json
import shutil

import numpy as np
import pytest
import torch

import musicbench
from musicbench.datamodules import module
from musicbench.datamodules.locate import datasets_to_test
from musicbench.datamodules.own import named_benchmark
from musicbench.datamodules.splits import select
from musicbench.errors import InputError
from musicbench.formats.ids import match_files
from musicbench.formats.tables import read_table
from musicbench.user_code import load_code
from tests.helpers import BRIEF, TINY, cli, save, sine, write

NET = """
import pathlib, torch

pathlib.Path(__file__).with_suffix(".ran").touch()

class Net(torch.nn.Module):
    sample_rate, window = 16_000, 4000
    recipe = {"lr": 0.05}

    def __init__(self, outputs, bands: int = 20):
        super().__init__()
        self.bands, self.linear = bands, torch.nn.Linear(bands, outputs)

    def forward(self, audio):
        spectrum = torch.fft.rfft(audio).abs()[:, :2000]
        return self.linear(spectrum.unflatten(1, (self.bands, -1)).amax(2).log1p())
"""
TONES = {"low": 200, "middle": 1500, "high": 5000}
TOML = 'task = "genre"\naudio = "clips"\nannotations = "labels.csv"\n'


@pytest.fixture
def net(tmp_path):
    return f"{write(tmp_path / 'net.py', NET)}:Net"


@pytest.fixture
def rows(tmp_path):
    """Of 30 clips by 15 artists in `my set/clips`."""
    made = []
    for number in range(30):
        label = list(TONES)[number % 3]
        save(
            tmp_path / f"my set/clips/{label}/é {number}.flac",
            0.3 * sine(TONES[label] + number, 0.5),
        )
        made.append([f"{label}/é {number}.flac", label, f"artist {number % 15}"])
    return made


def own(tmp_path, rows, header="file,label,group", toml=TOML, separator=","):
    lines = [header.replace(",", separator), *(separator.join(row) for row in rows)]
    write(tmp_path / "my set/labels.csv", "\n".join(lines))
    return str(write(tmp_path / "my set/Tones.toml", toml))


def test_a_users_model_trains_and_its_checkpoint_runs_no_code_until_it_is_named(
    generated, net, tmp_path
):
    [result] = musicbench.run(
        "genre/gtzan", data=generated, model=net, settings=BRIEF | {"bands": "40"}
    )
    assert (result.model, result.score.value, result.provenance["parameters"]) == ("Net", 1, 410)
    (tmp_path / "net.ran").unlink()
    refused = cli("eval", "genre/gtzan", "--data", generated, "--checkpoint", result.folder)
    assert refused.returncode == 2 and f"--code {net}" in refused.stderr
    assert not (tmp_path / "net.ran").exists()
    moved = f"{shutil.move(tmp_path / 'net.py', tmp_path / 'moved.py')}:Net"
    [again] = musicbench.eval("genre/gtzan", data=generated, checkpoint=result.folder, code=moved)
    assert again.metrics == result.metrics
    other = write(tmp_path / "other.py", NET.replace("class Net", "class Other"))
    with pytest.raises(InputError, match=r"not of .*Other"):
        musicbench.eval(
            "genre/gtzan", data=generated, checkpoint=result.folder, code=f"{other}:Other"
        )


def test_an_ordinary_constructor_is_taken_as_it_is(generated, tmp_path):
    signature = "outputs=10, bands=20, act=torch.nn.ReLU, sizes=(1, 2)"
    path = write(tmp_path / "net.py", NET.replace("outputs, bands: int = 20", signature))
    first, again = (
        musicbench.run("genre/gtzan", data=generated, model=f"{path}:Net", settings=TINY)
        for _ in range(2)
    )
    assert first == again


@pytest.mark.parametrize(
    ("old", "new", "benchmark", "message"),
    [
        ("sample_rate, window", "rate, window", "genre", "whole numbers sample_rate, window"),
        (
            "Linear(bands, outputs)",
            "Linear(bands, 3)",
            "genre",
            r"gave \[2, 3\] .* which is \[2, 10\]",
        ),
        ("bands: int = 20", "bands", "genre", "settings that have defaults"),
        ("", "", "beat", "sample_rate, window, hop"),
        ("class Net", "class Other", "genre", "no attribute 'Net'"),
    ],
)
def test_a_model_of_the_wrong_shape_is_told_so(generated, tmp_path, old, new, benchmark, message):
    path = write(tmp_path / "net.py", NET.replace(old, new))
    with pytest.raises(InputError, match=message):
        musicbench.run(f"{benchmark}/gtzan", data=generated, model=f"{path}:Net")


def test_many_checkpoints_are_named_and_plotted_from_one_reading_of_the_data(
    generated, net, tmp_path, monkeypatch
):
    settings = {"epochs": 10, "epoch_steps": 1, "save_every": 2, "batch_size": 8}
    [trained] = musicbench.run(
        "genre/gtzan", data=generated, model=net, settings=settings, name="a"
    )
    readings, with_audio = [], module.with_audio
    monkeypatch.setattr(
        module, "with_audio", lambda *given: readings.append(1) or with_audio(*given)
    )
    pattern = trained.folder / "checkpoints/*.ckpt"
    results = musicbench.eval("genre/gtzan", data=generated, checkpoint=pattern, code=net, name="b")
    assert [each.system for each in results] == [f"b-step-{step}" for step in (2, 4, 6, 8, 10)]
    assert len(readings) == 1 and (tmp_path / "results/b-steps/genre-gtzan.png").exists()
    assert len({(each.folder / "predictions.csv").read_text() for each in results}) == 5
    assert len(musicbench.leaderboard().boards[0].rows) == 6
    with pytest.raises(InputError, match="tracks that the model trains or validates on"):
        musicbench.eval(
            "genre/gtzan@all", data=generated, checkpoint=pattern.with_name("step-2.ckpt"), code=net
        )
    write(pattern.with_name("step-12.ckpt"), pattern.with_name("step-2.ckpt").read_bytes()[:-200])
    for given, message in (
        (pattern, "step-12.ckpt: cannot be read"),
        ("none/*.ckpt", "matches no checkpoint"),
    ):
        with pytest.raises(InputError, match=message):
            musicbench.eval("genre/gtzan", data=generated, checkpoint=given, code=net)


def test_a_model_that_was_trained_elsewhere_is_saved_and_tested(generated, net, tmp_path):
    model = load_code(net)(10, bands=40)
    with torch.no_grad():
        model.linear.weight.zero_(), model.linear.bias.copy_(torch.eye(10)[5])
    options = {"benchmark": "genre/gtzan", "data": generated}
    with pytest.raises(InputError, match="cannot be rebuilt with these settings"):
        musicbench.save(model, "a.ckpt", **options)
    with pytest.raises(InputError, match="Did you mean 'bands'"):
        musicbench.save(model, "a.ckpt", settings={"band": 40}, **options)
    changed = load_code(net)(10)
    changed.linear.register_forward_hook(lambda layer, given, answer: -answer)
    with pytest.raises(InputError, match="answers otherwise when rebuilt"):
        musicbench.save(changed, "a.ckpt", **options)
    code = f"{type(model).__module__}:Net"
    for known in (False, True):
        path = musicbench.save(
            model, "a.ckpt", settings={"bands": 40}, trained_on_it=known, **options
        )
        [result] = musicbench.eval("genre/gtzan", data=generated, checkpoint=path, code=code)
        assert (result.by_class["jazz"], result.overlap) == (0.5, "no" if known else "unknown")


def test_k_folds_test_each_item_once_with_its_group_unheard(rows, net, tmp_path):
    path = own(tmp_path, rows, toml=TOML + "folds = 5\n")
    benchmark = named_benchmark(path)
    [dataset] = datasets_to_test(benchmark, None)
    splits = [select(fold, dataset) for fold in benchmark.folds]
    assert sorted(entry.id for each in splits for entry in each["test"]) == sorted(dataset.entries)
    for each in splits:
        groups = [{entry.group for entry in entries} for entries in each.values()]
        assert list(map(len, groups)) == [9, 3, 3] and len(set().union(*groups)) == 15
        assert {entry.facts["genre"] for entry in each["test"]} == {*TONES}
    [result] = musicbench.run(path, model=net, settings=TINY | {"epoch_steps": 25, "batch_size": 8})
    assert (result.benchmark, result.items, result.groups, result.score.value) == (
        "genre/tones",
        30,
        15,
        1,
    )
    assert (result.caveats, result.shared_groups) == ([], 0)
    assert musicbench.score(path, result.folder).fingerprint == result.fingerprint
    [again] = musicbench.eval(path, checkpoint=result.folder, code=net)
    assert again.metrics == result.metrics


def test_a_table_as_people_save_it_gives_the_clean_ones_benchmark(rows, tmp_path):
    def splits(*given, **options):
        benchmark = named_benchmark(own(tmp_path, *given, **options))
        chosen = select(benchmark, datasets_to_test(benchmark, None)[0])
        return {
            s: [(e.id, e.facts["genre"], e.files["audio"].is_file()) for e in es]
            for s, es in chosen.items()
        }

    rows = [
        [*row, ("train", "train", "train", "validation", "test")[i % 5]]
        for i, row in enumerate(rows)
    ]
    clean = splits(rows, "file,label,group,split")
    assert list(map(len, clean.values())) == [18, 6, 6] and all(
        e[2] for es in clean.values() for e in es
    )
    words = {"train": "Training", "validation": "VAL", "test": "Test "}
    messy = [
        [f.partition("/")[2].removesuffix(".flac"), label.title(), g, words[s]]
        for f, label, g, s in reversed(rows)
    ]
    assert splits(messy, "\ufeffMy tones\n\nFile Name,Genre,Artist,Subset", separator=";") == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: {"rows": rows + rows[:1]}, "repeated ids"),
        (
            lambda rows: {
                "rows": [[*r, "holdout"] for r in rows],
                "header": "file,label,group,split",
            },
            "'holdout'",
        ),
        (lambda rows: {"rows": rows, "toml": TOML.replace("clips", "nowhere")}, "Found no audio"),
        (
            lambda rows: {"rows": rows, "toml": TOML.replace("audio", "folder")},
            "audio: Field required",
        ),
        (
            lambda rows: {"rows": rows, "toml": TOML.replace("genre", "genra")},
            "Did you mean 'genre'",
        ),
        (lambda rows: {"rows": rows, "toml": TOML + 'name = "gtzan"'}, "like the built-in"),
        (lambda rows: {"rows": rows, "toml": TOML + "folds = 2"}, "folds: .* 3"),
    ],
)
def test_a_faulty_definition_is_refused_with_its_cause(rows, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        musicbench.run(own(tmp_path, **change(rows)))


def test_rows_find_their_own_audio_or_none():
    files = ["rock/01.wav", "Low/00.wav", "high/00.wav", "x.wav", "x.flac", "deep/007.mp3"]
    names = {
        "jazz/01.wav": [],
        "low\\00.WAV": ["Low/00.wav"],
        "/home/me/clips/high/00.wav": ["high/00.wav"],
        "00": ["Low/00.wav", "high/00.wav"],
        "x.flac": ["x.flac"],
        "7": ["deep/007.mp3"],
    }
    assert match_files(list(names), files) == list(names.values())


def test_a_users_own_split_is_whole_and_says_if_it_leaks(rows, net, tmp_path):
    rows = [
        [str(900 + i), f, n, g.upper() if i > 20 else g, "test" if i > 20 else "train"]
        for i, (f, n, g) in enumerate(rows)
    ]
    [result] = musicbench.run(
        own(tmp_path, rows, "id,file,label,group,split"), model=net, settings=TINY
    )
    assert (result.items, result.caveats, result.shared_groups) == (9, ["leaky split"], 9)


def test_an_own_zero_shot_benchmark_trains_on_no_clip_of_an_unseen_label(rows, tmp_path):
    toml, options = (
        TOML.replace("genre", "zero-shot"),
        {"model": "mel-ridge", "settings": {"words": "random"}},
    )
    rows = [row[:2] for row in rows]
    with pytest.raises(InputError, match="nothing to train on"):
        musicbench.run(own(tmp_path, rows, "file,label", toml), **options)
    [result] = musicbench.run(
        own(tmp_path, rows, "file,label", toml + 'unseen = ["High"]'), **options
    )
    assert result.class_counts["train"] == {"low": 7, "middle": 7} and "high" in result.class_sizes


def test_a_missing_file_is_named_and_makes_the_result_partial(rows, net, tmp_path):
    path = own(tmp_path, rows)
    [whole] = musicbench.run(path, model=net, settings=TINY, name="a")
    lost = read_table(whole.folder / "predictions.csv", ["id"])[0]["id"]
    next(tmp_path.rglob(f"{lost}.flac")).unlink()
    [result] = musicbench.run(path, model=net, settings=TINY, name="b")
    assert (result.items, list(result.excluded["test"]), result.partial) == (
        whole.items - 1,
        [lost],
        True,
    )


def test_a_folder_of_beat_files_is_a_benchmark_too(generated, tmp_path):
    home = generated / "gtzan"
    for file in home.glob("gtzan_tempo_beat/beats/*"):
        write(
            tmp_path / "beats" / file.name.removeprefix("gtzan_").replace("_", "."),
            file.read_text(),
        )
    path = write(
        tmp_path / "taps.toml", f'task = "beat"\naudio = "{home}/genres"\nannotations = "beats"\n'
    )
    [result] = musicbench.run(path, settings=TINY)
    assert (result.benchmark, result.items, result.partial) == ("beat/taps", 5, False)


PLUG_IN = """
from pathlib import Path

from musicbench.plugins import ModelEntry, TaskEntry

MODEL = ModelEntry("net:Net", ("mood",), "A net")
SCORER = "musicbench.scoring.genre:GenreScorer"
TASK = TaskEntry(SCORER, (), "musicbench.tasks.genre:Genre", "my-net")
SUITE = Path(__file__).with_name("suite.toml")
"""
DATASET = """
from musicbench.datamodules.gtzan import Gtzan

class Moods(Gtzan):
    name, folders = "moods", ("gtzan",)
"""
SUITE = """
about = "Mine"
[[benchmarks]]
name = "mood/moods"
version = 1
about = "Moods"
primary = "accuracy"
train = { where = { split = "train" } }
validation = { where = { split = "validation" } }
test = { where = { split = "test" } }
"""
ENTRY_POINTS = """
[musicbench.models]
my-net = plug:MODEL
mel-cnn = plug:MODEL
broken = plug:ABSENT
[musicbench.tasks]
mood = plug:TASK
[musicbench.datasets]
moods = moods:Moods
[musicbench.suites]
moods = plug:SUITE
"""


def test_a_package_adds_a_task_a_model_a_dataset_and_a_suite_by_entry_point(generated, tmp_path):
    files = {"plug.py": PLUG_IN, "moods.py": DATASET, "net.py": NET, "suite.toml": SUITE}
    files |= {
        "plug-1.dist-info/METADATA": "Name: plug\nVersion: 1\n",
        "plug-1.dist-info/entry_points.txt": ENTRY_POINTS,
    }
    for name, text in files.items():
        write(tmp_path / "site" / name, text)
    done = cli(
        "run",
        "mood",
        "--data",
        generated,
        "--json",
        "--set=epochs=1",
        env={"PYTHONPATH": str(tmp_path / "site")},
    )
    assert done.returncode == 0, done.stderr
    [record] = json.loads(done.stdout)
    assert (record["benchmark"], record["model"]) == ("mood/moods", "my-net")
    assert np.isclose(record["metrics"]["accuracy"]["value"], 1)
    assert (
        "mel-cnn = plug:MODEL is left out: its name is taken" in done.stderr
        and "broken" in done.stderr
    )
