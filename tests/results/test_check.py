import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import musicbench
from benchmarks.gate import World, simulate
from musicbench.errors import InputError
from tests.helpers import cli, write
from tests.results.stored import first, genre_result, tempo_result


def check(new="results/new", baseline="results/old", rules=None, **options):
    tolerances = write(Path("rules.toml"), rules) if rules else None
    return musicbench.check(new, baseline=baseline, tolerances=tolerances, **options)


def reasons(verdict):
    return {
        (each.benchmark, each.metric): each.reason for each in verdict.findings if not each.passed
    }


@pytest.mark.parametrize(("correct", "code"), [(203, 0), (280, 0), (198, 0), (160, 1)])
def test_exit_codes_and_reports(tmp_path, correct, code):
    tempo_result("old", first(203))
    tempo_result("new", first(correct))
    done = cli(
        "check", "results/new", "--baseline", "results/old", "--markdown=a.md", "--junit=a.xml"
    )
    assert done.returncode == code
    assert "smallest detectable drop" in done.stdout
    assert ("FAIL" in (tmp_path / "a.md").read_text()) == bool(code)
    suite = ElementTree.parse(tmp_path / "a.xml").find("testsuite")
    assert (suite.get("tests"), len(suite.findall("testcase/failure"))) == ("1", code)


@pytest.mark.parametrize("items", [20, 60, 290])
def test_the_printed_smallest_drop_is_about_where_it_starts_to_fail(items):
    tempo_result("old", first(items, items))
    limit = check(new="results/old").findings[0].smallest_detectable_drop
    for name, lost in (("less", int(limit * items)), ("more", int(limit * items) + 2)):
        tempo_result(name, first(items - lost, items))
    assert check(new="results/less") and not check(new="results/more")


def test_unusable_input_never_passes(tmp_path):
    result = tempo_result("old", first(203))
    (tmp_path / "empty").mkdir()
    shutil.copytree(result.folder, "cut")
    write(tmp_path / "cut/outcomes.csv", (result.folder / "outcomes.csv").read_text()[:2000])
    write(tmp_path / "damaged/result.json", "{")
    for new, old in [
        ("empty", "results"),
        ("results", "empty"),
        ("empty", "empty"),
        ("cut", "results"),
        ("damaged", "results"),
    ]:
        done = cli("check", new, "--baseline", old)
        assert done.returncode == 2 and "Traceback" not in done.stderr


def test_a_missing_benchmark_or_metric_and_a_changed_fingerprint_fail(tmp_path):
    genre_result("old", "aabbcc" * 5)
    tempo_result("old", first(200))
    tempo_result("new", first(280, of=280))
    write(tmp_path / "true.csv", "id,labels\na,x\nb,y\n")
    for name, said in (("old", "id,x,y\na,0.9,0.1\nb,0.2,0.8\n"), ("new", "id,labels\na,x\nb,y\n")):
        musicbench.score(
            "instruments", write(tmp_path / "said.csv", said), reference="true.csv", name=name
        )
    found = reasons(check())
    assert found.pop(("tempo/set", "accuracy1")).startswith(
        "the fingerprint changed: only results/old"
    )
    assert found == {
        ("genre/set", "accuracy"): "the new results lack this benchmark",
        ("instruments/custom", "lrap"): "the new results lack this metric",
    }


def test_a_further_benchmark_passes_and_training_on_test_items_does_not():
    tempo_result("old", first(200))
    tempo_result("new", first(200))
    genre_result("new", "a" * 30)
    assert json.loads(cli("check", "results/new", "--baseline", "results/old", "--json").stdout)[
        "passed"
    ]
    tempo_result("new", first(290), overlap="yes", force=True)
    assert list(reasons(check())) == [("tempo/set", "overlap")]


@pytest.mark.parametrize(
    ("rules", "failing"),
    [
        ("[tempo]\naccuracy1 = { tolerance = 0.01 }", ["accuracy1"]),
        ('[tempo]\naccuracy1 = { tolerance = 0 }\n["tempo/set"]\naccuracy1.tolerance = 0.02', []),
        ("[tempo]\naccuracy1 = { floor = 0.7 }", ["accuracy1"]),
        ("[tempo]\naoe1 = {}", ["aoe1"]),
        ("[tempo]\naoe1 = { tolerance = 1, ceiling = 0.5 }", []),
        ("[tempo]\naoe1 = { tolerance = 1, ceiling = 0.3 }", ["aoe1"]),
    ],
)
def test_tolerances_floors_and_metrics_that_are_better_when_lower(rules, failing):
    tempo_result("old", first(203))
    tempo_result("new", first(198), wrong=60)  # AOE1 rises from 0.125 to 0.317
    assert check()
    assert [metric for _, metric in reasons(check(rules=rules))] == failing
    assert check(
        new="results/old", baseline="results/new", rules="[tempo]\naoe1 = { tolerance = 0 }"
    )


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('["tempo/sett"]\naccuracy1 = {}', "Did you mean 'tempo/set'"),
        ("[tempo]\nacuracy1 = {}", "Did you mean 'accuracy1'"),
        ("[tempo]\naccuracy1 = { flor = 0.5 }", "tempo.accuracy1.flor"),
        ("[tempo]\naccuracy1 = 0.5", "tolerance = 0.02"),
        ("[tempo]\naoe1 = { floor = 0.1 }", "takes a ceiling"),
        ("[tempo]\naccuracy1 = { tolerance = 2 }", "less than or equal to 1"),
        ("[tempo/set]", "needs quotes"),
    ],
)
def test_rules_that_would_gate_nothing_are_refused(rules, message):
    tempo_result("old", first(203))
    with pytest.raises(InputError, match=message):
        check(new="results/old", rules=rules)


def test_the_spread_between_seeds_counts():
    tempo_result("new", first(180))
    for seed, (steady, shaky) in enumerate(zip((203, 204, 205), (180, 204, 228), strict=True)):
        tempo_result(f"seed{seed}", first(steady), out="steady")
        tempo_result(f"seed{seed}", first(shaky), out="shaky")
    assert not check(baseline="steady") and check(baseline="shaky")
    shutil.copytree("shaky/seed0", "copy")
    [finding] = check(baseline=["shaky", "copy"]).findings
    assert (finding.seeds, finding.baseline) == (3, pytest.approx(204 / 290))


def test_a_broken_run_cannot_excuse_itself():
    tempo_result("old", first(261))
    tempo_result("fine", first(260), out="mixed")
    tempo_result("broken", first(0), out="mixed")
    assert not check(new="mixed")


def test_a_few_ruined_pieces_do_not_widen_their_own_limit(tmp_path):
    beats = [f"{5 + beat / 2}\n" for beat in range(24)]
    for piece in range(10):
        write(tmp_path / f"true/{piece}.beats", "".join(beats))
        write(tmp_path / f"old/{piece}.beats", "".join(beats[piece % 3 :]))
        write(tmp_path / f"new/{piece}.beats", "".join(beats[piece % 3 :]) * (piece > 1))
    for name in ("old", "new"):
        musicbench.score("beat", name, reference="true", name=name)
    assert not check()


def test_no_longer_naming_a_wrong_label_is_no_regression(tmp_path):
    write(tmp_path / "true.csv", "id,labels\na,x\nb,y\n")
    for name, said in (("old", "id,labels\na,x;sax\nb,y\n"), ("new", "id,labels\na,X\nb,y\n")):
        musicbench.score(
            "instruments", write(tmp_path / "said.csv", said), reference="true.csv", name=name
        )
    assert check()


def test_other_systems_are_not_taken_for_seeds(trained):
    shutil.copytree(trained["genre/gtzan"].folder, "mixed/a")
    other = shutil.copytree(trained["genre/gtzan"].folder, Path("mixed/b")) / "result.json"
    write(other, other.read_text().replace('"lr": 0.003', '"lr": 0.1'))
    with pytest.raises(InputError, match="differ in lr"):
        check(new=trained["genre/gtzan"].folder, baseline="mixed")
    with pytest.raises(InputError, match="inside one another"):
        check(new="mixed/a", baseline="mixed")


@pytest.mark.parametrize(
    "world", [World(0.3, 0.01, 1), World(0.3, 0.01, 5)], ids=["1 seed", "5 seeds"]
)
def test_false_alarms_are_rare_and_real_drops_are_caught(world):
    rates = simulate(world, suites=400)
    assert rates["alarms"] < 0.05 and rates["caught"] >= 0.9
