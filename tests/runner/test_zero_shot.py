import shutil

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

import musicbench
from musicbench.benchmark import benchmarks
from musicbench.datamodules.gtzan import GENRES
from musicbench.datamodules.instrument_vectors import instrument_vectors
from musicbench.datamodules.locate import open_dataset
from musicbench.datamodules.splits import annotated, held_out
from musicbench.datamodules.synth.dataset import Synth, SynthLineups
from musicbench.datamodules.windows import Recording
from musicbench.errors import InputError
from musicbench.formats.tables import read_table
from musicbench.models.choi import ChoiBranch
from musicbench.models.words import word_vectors
from musicbench.reports.paper_tables import paper_tables
from musicbench.runner.checkpoint import Card, load_checkpoint
from tests import releases, tiny_models
from tests.helpers import TINY, save, sine, write

UNSEEN = ["jazz", "pop", "reggae"]


def glove(path, changed=()):
    """`whistle` lies by reggae and `hum` by blues, whose generated clips are high and low."""
    rows = dict(zip(GENRES, np.eye(10), strict=True))
    rows |= {"whistle": rows["reggae"] + 0.1, "hum": rows["blues"] + 0.1}
    rows |= {word: np.arange(10.0) * len(word) for word in changed}
    return str(
        write(path, "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows.items()))
    )


@pytest.fixture
def two_folds(monkeypatch):
    """GTZAN's benchmark, with fewer folds."""
    known = benchmarks()
    folds = [UNSEEN, ["blues", "country", "disco"]]
    known["zero-shot/gtzan"] = known["zero-shot/gtzan"].model_copy(update={"unseen": folds})
    for module in ("benchmark", "runner.plan"):
        monkeypatch.setattr(f"musicbench.{module}.benchmarks", lambda: known)


def run(data, name, model="mel-ridge", **settings):
    return musicbench.run("zero-shot/gtzan", data=data, model=model, settings=settings, name=name)[
        0
    ]


def test_the_audio_branch_has_the_published_size():
    branch = ChoiBranch(100)
    assert sum(weight.numel() for weight in branch.parameters()) == 242_788
    assert branch.mel(torch.zeros(1, branch.window)).shape == (1, 128, 130)


def test_gtzans_folds_hold_each_genre_out_three_times():
    folds = benchmarks()["zero-shot/gtzan"].unseen
    assert folds == [[GENRES[(i + step) % 10] for step in (0, 1, 3)] for i in range(10)]


@pytest.mark.parametrize(
    ("model", "settings"),
    [("texture-ridge", {}), ("choi-siamese", TINY | {"epochs": 2, "calibrate": True})],
)
def test_no_unseen_label_reaches_training_statistics_or_model_selection(
    tmp_path, two_folds, model, settings
):
    """Their audio and their words are replaced, and the fold's model is the same to the bit."""
    home = releases.gtzan(tmp_path)
    first = run(tmp_path, "a", model, words=glove(tmp_path / "a.txt"), **settings)
    for clip in (path for genre in UNSEEN for path in home.glob(f"genres/{genre}/*.0008[0-4].wav")):
        save(
            clip, np.random.default_rng(len(clip.name) + int(clip.stem[-1])).normal(0, 0.1, 40_000)
        )
    second = run(tmp_path, "b", model, words=glove(tmp_path / "b.txt", UNSEEN), **settings)

    def learned(result, name):
        weights = torch.load(result.folder / name, weights_only=True)["state_dict"]
        return weights | {"_extra_state": weights["_extra_state"]["fitted"]}

    torch.testing.assert_close(
        learned(first, "model.ckpt"), learned(second, "model.ckpt"), atol=0, rtol=0
    )
    histories = [
        [file.read_text() for file in r.folder.glob("history.csv")] for r in (first, second)
    ]
    assert histories[0] == histories[1] and len(histories[0]) == (model == "choi-siamese")
    with pytest.raises(AssertionError):  # the other fold does see them
        torch.testing.assert_close(*(learned(each, "model.fold2.ckpt") for each in (first, second)))


@pytest.mark.parametrize(
    "name", [name for name in benchmarks() if name.startswith("zero-shot/synth")]
)
def test_splits_hold_the_kinds_of_track_that_they_name_and_train_on_seen_labels(name):
    benchmark, dataset = benchmarks()[name], SynthLineups()
    unseen = held_out(benchmark, dataset)
    assert len(unseen) == 8  # of 36, of which the floor of 80% are seen
    for split in ("train", "validation", "test"):
        subset, kinds = annotated(benchmark, [dataset], split, "tags"), set()
        for item in subset.items:
            tags = set(subset.tracks[item.id].tags)
            kinds.add("ABC"[bool(tags & unseen) + (tags <= unseen)])
            assert set(item.reference) == (tags if split == "test" else tags - unseen)
        assert "".join(sorted(kinds)) == benchmark.selections(split)[0][1].tracks


def test_a_folded_result_scores_the_same_from_its_files_and_its_checkpoints(
    generated, tmp_path, two_folds
):
    result = run(generated, "a", words=glove(tmp_path / "glove.txt"))
    (tmp_path / "glove.txt").unlink()  # the dataset's labels are in the checkpoint
    scored = musicbench.score("zero-shot/gtzan", result.folder / "predictions.csv", data=generated)
    [again] = musicbench.eval("zero-shot/gtzan", checkpoint=result.folder, data=generated, name="b")
    for other in (scored, again):
        assert (other.metrics, other.fingerprint) == (result.metrics, result.fingerprint)
    assert result.baseline.metrics["unseen_accuracy"].value == 0
    assert musicbench.compare("results/a", "results/b")[0].metrics["auc_l"].difference == 0
    assert {"space", "neighbours"} <= {path.stem for path in result.folder.glob("figures/*")}
    alone = shutil.copy(result.folder / "model.ckpt", tmp_path / "alone.ckpt")
    with pytest.raises(InputError, match="trained on blues, country, disco, which zero-shot/gtzan"):
        musicbench.eval("zero-shot/gtzan", checkpoint=alone, data=generated)


def test_any_words_score_audio_and_a_query_ranks_a_folder(generated, tmp_path, monkeypatch):
    known = benchmarks()
    known["zero-shot/gtzan"] = known["zero-shot/gtzan"].model_copy(
        update={"unseen": [["pop", "rock"]]}
    )
    monkeypatch.setattr("musicbench.runner.plan.find_benchmark", known.get)
    generated = shutil.copytree(generated / "gtzan", tmp_path / "data/gtzan").parent
    for number in (85, 86):  # the primary metric needs a test clip of an unseen genre
        shutil.copy(
            generated / f"gtzan/genres/jazz/jazz.000{number}.wav",
            generated / f"gtzan/genres/jazz/pop.000{number}.wav",
        )
    for name, line in (
        ("index.txt", "pop.000{}.wav ::: P ::: T\n"),
        ("GTZAN_split/test_filtered.txt", "pop/pop.000{}.wav\n"),
    ):
        with (generated / "gtzan" / name).open("a") as stream:
            stream.writelines(map(line.format, (85, 86)))
    folder = run(generated, "a", words=glove(tmp_path / "glove.txt")).folder
    clips = [generated / f"gtzan/genres/{genre}/{genre}.00087.wav" for genre in ("blues", "reggae")]
    rows = musicbench.predict(clips, checkpoint=folder, labels=" Whistle, hum,")
    assert [row["labels"] for row in rows] == [["hum"], ["whistle"]]
    silence = save(tmp_path / "silence.wav", np.zeros(800))
    ranked = musicbench.predict(silence, *clips, checkpoint=folder, query="whistle")
    assert [row["file"] for row in ranked] == list(map(str, [*reversed(clips), silence]))
    with pytest.raises(InputError, match="no vector for sea shanty"):
        musicbench.predict(clips, checkpoint=folder, labels=["sea shanty"])
    glove(tmp_path / "glove.txt", ["blues"])
    with pytest.raises(InputError, match="no longer gives the vectors"):
        musicbench.predict(clips, checkpoint=folder, labels=["hum"])


def test_only_a_zero_shot_checkpoint_takes_labels(trained, generated):
    with pytest.raises(InputError, match="need a zero-shot checkpoint"):
        musicbench.predict(
            generated / "irmas", checkpoint=trained["genre/gtzan"].folder, labels="a"
        )


def test_clap_enters_without_training_and_is_heard_as_transformers_hears_it(tmp_path):
    from transformers import AutoTokenizer, ClapFeatureExtractor, ClapModel

    home, folder = releases.gtzan(tmp_path), tiny_models.clap(tmp_path / "clap")
    for clip in home.glob("genres/*/*.0008[0-4].wav"):
        clip.unlink()
    result = run(tmp_path, "clap", "clap", pretrained=folder)
    assert (result.overlap, result.items, result.trained_on) == ("unknown", 9, [folder])
    assert (result.folder / "model.ckpt").stat().st_size < 10_000 < result.provenance["parameters"]
    assert "rock" in read_table(result.folder / "predictions.csv", ["id"])[0]

    audio = sine(440, 4, 48_000).astype(np.float32)
    [row] = musicbench.predict(
        save(tmp_path / "a.wav", audio, 48_000, subtype="FLOAT"),
        checkpoint=result.folder,
        labels="techno",
    )
    inputs = ClapFeatureExtractor.from_pretrained(folder)(
        audio, sampling_rate=48_000, return_tensors="pt"
    )
    text = AutoTokenizer.from_pretrained(folder)(
        ["This audio is a techno song."], return_tensors="pt"
    )
    stock = ClapModel.from_pretrained(folder)(**inputs.to(torch.float32), **text)
    assert row["scores"]["techno"] == pytest.approx(
        (stock.audio_embeds @ stock.text_embeds.T).item(), abs=1e-5
    )
    tiny_models.clap(tmp_path / "clap", seed=1)
    with pytest.raises(InputError, match="other weights"):
        load_checkpoint(result.folder / "model.ckpt")


def test_one_command_fills_the_papers_tables(all_generated, tmp_path, capsys):
    names = [
        f"zero-shot/fma@{each}"
        for each in ("label-first", "paper-a", "paper-b", "paper-classifier")
    ]
    results = musicbench.run(names, data=all_generated, settings=TINY)
    assert capsys.readouterr().err.count("using the model that zero-shot/fma@label-first") == 1
    assert [each.overlap for each in results] == ["no", "yes", "yes", "no"]
    annotation, retrieval, seen = paper_tables(results)
    first = annotation.rows[0]
    assert first["A"].startswith(f"{results[1].metrics['auc_i/B-Y'].value:.3f} / ")
    assert (first["A (paper)"], "*" in first["A"], "*" in first["B"]) == (
        ".8736 / .5118",
        False,
        True,
    )
    assert ["*" in row["A"] for row in retrieval.rows] == [False, True]
    assert "label vectors use test tracks" in annotation.title
    other = musicbench.eval(names[1], checkpoint=results[2].folder, data=all_generated)
    assert not paper_tables(other)  # trained on B, it has no place in the column of A
    assert seen.rows[0]["classifier"] == f"{results[3].score.value:.3f}"


def test_a_model_of_one_datasets_tags_transfers_to_anothers(all_generated):
    [result] = musicbench.run(
        "zero-shot/gtzan@transfer", data=all_generated, settings=TINY | {"words": "random"}
    )
    card, _ = load_checkpoint(result.folder / "model.ckpt")
    assert card.labels == list(open_dataset("msd", all_generated).labels["tags"])
    assert (result.labels, result.trained_on, result.primary) == (list(GENRES), ["msd"], "accuracy")


def siamese():
    options = {"words": "random"}
    task = Card(
        task="zero-shot",
        primary="",
        labels=["fast", "slow", "solo"],
        model="choi-siamese",
        task_options=options,
    ).build()
    task.meet(Synth())
    return task


def test_the_hinge_loss_worked_out_by_hand():
    task = siamese()
    task.semantic.forward = lambda vectors: torch.eye(3)
    audio, targets = (
        torch.tensor([[6.0, 8.0, 0.0]] * 4000),
        torch.tensor([[True, False, False]] * 4000),
    )
    # Cosines of 0.6, 0.8 and 0: the first false label costs 0.4 + 0.2, and the second nothing.
    assert task.eval().loss(audio, targets).item() == pytest.approx(0.3)
    assert task.train().loss(audio, targets).item() == pytest.approx(0.3, abs=0.02)
    assert task.loss(audio, torch.ones_like(targets)).item() == 0


def test_the_ridge_is_scikit_learns_and_calibration_gives_z_scores():
    labels, random = ["fast", "slow", "solo"], np.random.default_rng(0)
    options = {"words": "random", "penalty": 7}
    task = Card(
        task="zero-shot", primary="", labels=labels, model="mel-ridge", task_options=options
    ).build()
    task.meet(Synth())
    task.activation = lambda row, key: row
    rows, classes = random.normal(3, 2, (40, 6)).astype(np.float32), np.arange(40) % 3
    task.conclude(Recording("", row, [labels[c]]) for row, c in zip(rows, classes, strict=True))
    standard = (rows - rows.mean(0)) / rows.std(0)
    theirs = Ridge(7, fit_intercept=False).fit(standard, task.vectors(labels)[classes])
    assert task.embed_audio(torch.tensor(rows)).numpy() == pytest.approx(
        theirs.predict(standard), abs=1e-5
    )
    task.ask(["drums"])
    scores = [task.decode(row, 0).scores["drums"] for row in rows]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=1e-3)


def test_instrument_vectors_worked_out_by_hand():
    vector = instrument_vectors(SynthLineups(), "count")["solo piano"]
    # One vote for the piano and one against each of the other seven: eight 1s and eight 0s.
    assert vector.tolist() == pytest.approx([-1] * 5 + [1, -1, -1] + [1] * 5 + [-1, 1, 1])


def test_glove_files_as_people_have_them(tmp_path):
    text = "\ufeffrock 1 0\r\n\r\nclassicrock 2 2\r\nsea 0 2\r\nshanty 4 0\r\n"
    path = str(write(tmp_path / "glove.txt", text))
    vectors = word_vectors(path, ["Rock", "classic rock", "sea shanty"], "{}", 0)
    assert vectors.tolist() == [[1, 0], [2, 2], [2, 1]]
    with pytest.raises(InputError, match="is damaged"):
        word_vectors(str(write(tmp_path / "cut.txt", "rock 1 0\nsea 1")), ["rock", "sea"], "{}", 0)
    with pytest.raises(InputError, match="no such file"):
        word_vectors("absent.txt", ["rock"], "{}", 0)


def test_the_default_text_encoder_gives_its_model_cards_kind_of_vectors(real_data):
    labels = ["hiphop", "rap", "a long description of a classical string quartet"]
    name = "sentence-transformers/all-MiniLM-L6-v2"
    hiphop, rap, quartet = vectors = word_vectors(name, labels, "{} music", 0)
    assert vectors.shape == (3, 384)
    assert (
        torch.cosine_similarity(hiphop, rap, 0) > 0.8 > torch.cosine_similarity(hiphop, quartet, 0)
    )
    torch.testing.assert_close(
        word_vectors(name, ["hip hop"], "{} music", 0)[0], hiphop, atol=1e-5, rtol=0
    )


def test_false_labels_are_drawn_evenly_under_mixed_precision():
    task, targets = siamese(), torch.zeros(4000, 900, dtype=torch.bool)
    task.semantic.forward = lambda vectors: torch.eye(2)[(torch.arange(900) >= 450).long()]
    targets[:, 0] = True
    with torch.autocast("cpu", torch.bfloat16):  # only the first half of the labels cost anything
        loss = task.train().loss(torch.eye(2)[:1].expand(4000, 2), targets)
    assert loss.item() == pytest.approx(0.4 / 2, abs=0.02)


def test_the_papers_schedule_resumes_where_it_stopped(generated, monkeypatch):
    def run(name):
        settings = TINY | {"epochs": 3, "words": "random"}
        return musicbench.run(
            "zero-shot/gtzan", data=generated, model="choi-siamese", settings=settings, name=name
        )

    looked, step = [], torch.optim.lr_scheduler.ReduceLROnPlateau.step

    def spy(scheduler, loss):
        looked.append(scheduler.last_epoch)
        if len(looked) in (3, 6):
            raise KeyboardInterrupt
        step(scheduler, loss)

    monkeypatch.setattr(torch.optim.lr_scheduler.ReduceLROnPlateau, "step", spy)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run("a")
    assert looked == [0, 1, 2, 2, 0, 1]  # the third epoch again, and then the second fold
