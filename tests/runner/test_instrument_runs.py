import shutil

import numpy as np
import pytest

import musicbench
from musicbench.errors import InputError
from musicbench.formats.tables import read_table
from tests import releases, tiny_models
from tests.helpers import BRIEF, TINY, save, sine


def column(result, name):
    return [float(row[name]) for row in read_table(result.folder / "history.csv", ["epoch"])]


def test_the_papers_recipe_gives_the_papers_figures_and_a_checkpoint_that_stands_alone(
    generated, tmp_path
):
    settings = TINY | {"epochs": 3, "lr": 0.01, "pretrained": tiny_models.wav2vec2(tmp_path / "w")}
    [result] = musicbench.run(
        "instruments/irmas@paper", data=generated, model="wav2vec2", settings=settings, name="a"
    )
    assert result.provenance["chosen_epoch"] == 1 + np.argmin(column(result, "validation/loss"))
    assert all(
        0 <= x <= 1
        for split in ("train", "validation")
        for x in column(result, f"{split}/label_accuracy")
    )
    assert (result.provenance["threshold"], result.overlap) == (0.5, "unknown")
    assert "leaky split" in result.caveats and set(result.class_counts) == {"train", "validation"}
    assert set(result.by_label["pia"]) >= {"accuracy", "precision", "recall", "f1"}
    figures = {path.stem for path in result.folder.glob("figures/*")}
    assert figures == {"training", "f1_by_label", "confusion_by_label", "class_counts"}

    tiny_models.wav2vec2(tmp_path / "w", seed=1)
    with pytest.raises(InputError, match="different data"):
        musicbench.run(
            "instruments/irmas@paper", data=generated, model="wav2vec2", settings=settings, name="a"
        )
    shutil.rmtree(tmp_path / "w")
    [stored] = read_table(result.folder / "predictions.csv", ["id"])
    [clip] = [path for path in generated.rglob("*.wav") if path.stem == stored["id"]]
    [row] = musicbench.predict(clip, checkpoint=result.folder)
    assert row["scores"]["pia"] == float(stored["pia"])


def test_a_file_that_the_release_holds_twice_does_not_train_for_its_own_test(tmp_path):
    clips = sorted(releases.irmas(tmp_path).glob("IRMAS-Testing*/*/*.wav"))
    [first] = musicbench.run("instruments/irmas@paper", data=tmp_path, settings=TINY, name="a")
    tested = {row["id"] for row in read_table(first.folder / "predictions.csv", ["id"])}
    original, copy = (
        next(c for c in clips if (c.stem in tested) == side) for side in (True, False)
    )
    shutil.copy(original, copy)
    [second] = musicbench.run("instruments/irmas@paper", data=tmp_path, settings=TINY, name="b")
    reasons = {item: why for split in second.excluded.values() for item, why in split.items()}
    assert reasons == {copy.stem: f"is a copy of the test item {original.stem}."}


def test_attention_runs_on_openmics_own_features(all_generated, generated):
    [result] = musicbench.run(
        "instruments/openmic", data=all_generated, model="attention-vggish", settings=BRIEF
    )
    assert result.primary == "openmic_f1" and "exact_match" not in result.metrics
    with pytest.raises(InputError, match="vggish features, not audio"):
        musicbench.predict(next(generated.rglob("*.wav")), checkpoint=result.folder)
    with pytest.raises(InputError, match="which irmas lacks"):
        musicbench.run("instruments/irmas", data=generated, model="attention-vggish")


def test_predict_shows_when_each_instrument_plays(trained, tmp_path):
    tones = [sine(releases.IRMAS_TONES[code], 6) for code in ("cel", "voi")]
    song = save(
        tmp_path / "song.wav", 0.3 * np.concatenate([tones[0], np.zeros(8 * 16_000), tones[1]])
    )
    [row] = musicbench.predict(song, checkpoint=trained["instruments/irmas"].folder, out="out")
    rows = read_table(tmp_path / "out/song.timeline.csv", ["seconds"])
    cello, voice = (np.array([float(each[code]) for each in rows]) for code in ("cel", "voi"))
    assert cello[2] > cello[-3] and voice[2] < voice[-3] and cello[10] == voice[10] == 0
    assert len(row["scores"]) == 11 and (tmp_path / "out/song.timeline.png").stat().st_size > 5000


def test_degraded_results_rank_apart_and_share_the_clean_ones_weights(generated, capsys):
    options = {"data": generated, "degrade": ["noise=60,-30", "mp3=32"]}
    clean, mild, severe, _ = results = musicbench.run(
        "genre/gtzan", settings=BRIEF, name="a", **options
    )
    assert capsys.readouterr().err.count("epoch 1/") == 1
    assert [each.benchmark for each in results[1:]] == [
        f"genre/gtzan+{d}" for d in ("noise=60", "noise=-30", "mp3=32")
    ]
    assert clean.score.value > severe.score.value and "degraded audio" in mild.caveats
    assert len({each.fingerprint for each in results}) == 4
    assert (clean.folder / "figures/degradation.png").exists()
    again = musicbench.eval("genre/gtzan", checkpoint=clean.folder, name="b", **options)
    for one, other in zip(results, again, strict=True):
        assert len({(each.folder / "predictions.csv").read_text() for each in (one, other)}) == 1
    ranking = musicbench.leaderboard()
    assert [len(board.rows) for board in ranking.boards] == [2] * 4 and not ranking.overall


@pytest.mark.parametrize(
    "name",
    ["tagging/magnatagatune", "tagging/mtg-jamendo", "key/giantsteps-key", "genre/fma-small",
     "genre/extended-ballroom", "instruments/openmic"],
)  # fmt: skip
def test_the_further_benchmarks_run_on_their_releases_layouts(all_generated, name):
    [result] = musicbench.run(name, data=all_generated, settings=TINY)
    assert result.items == len(read_table(result.folder / "predictions.csv", ["id"])) > 1
    assert result.overlap == "no"
    assert all("annotation" in why for why in result.excluded.get("test", {}).values())


def test_a_degraded_result_never_holds_other_weights_than_its_names(generated):
    def run(lr, **options):
        options |= {"settings": TINY | {"lr": lr, "epoch_steps": 5}, "model": "mel-cnn"}
        return musicbench.run("genre/gtzan", data=generated, name="a", force=True, **options)

    _, first = run(1e-3, degrade="noise=10")
    with pytest.raises(musicbench.Incomplete, match="no weights to test"):
        run(1e30, degrade="noise=10")
    assert type(first).load(first.folder) == first
    _, redone = run(1e-2)
    assert (redone.degradation, redone.provenance["request"]["lr"]) == ("noise=10", 1e-2)
