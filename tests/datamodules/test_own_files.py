import unicodedata

import pytest

from musicbench.datamodules.locate import datasets_to_test
from musicbench.datamodules.own import named_benchmark
from musicbench.errors import BadFile
from tests.helpers import write

TOML = 'task = "genre"\naudio = "clips"\nannotations = "labels.csv"\n'


def as_on_macos(text):
    return unicodedata.normalize("NFD", text)


def test_accents_in_either_spelling_are_one_label_one_artist_and_one_file(tmp_path):
    write(tmp_path / as_on_macos("clips/à [1].wav"), b"")
    rows = "file,label,artist\nà [1].wav,Forró,Björk\n" + as_on_macos("b.wav,forró,björk\n")
    write(tmp_path / "labels.csv", rows)
    benchmark = named_benchmark(str(write(tmp_path / as_on_macos("Três (2024) [v2].toml"), TOML)))
    assert benchmark.name == "genre/três-2024-v2"
    entries = datasets_to_test(benchmark, None)[0].entries
    assert {(each.facts["genre"], each.group) for each in entries.values()} == {("forró", "björk")}
    assert entries["à [1]"].files["audio"].is_file()


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (TOML.replace("clips", r"C:\Users\me\clips"), "/ in place of"),
        (TOML + "fold = 5", "Did you mean 'folds'"),
        (TOML + 'name = "rock & roll"', "only letters, digits"),
    ],
)
def test_a_slip_in_the_toml_is_named(tmp_path, toml, message):
    with pytest.raises(BadFile, match=message):
        named_benchmark(str(write(tmp_path / "mine.toml", toml)))
