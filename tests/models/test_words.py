import gzip

import pytest

from musicbench.errors import InputError
from musicbench.models.words import word_vectors
from tests.helpers import write

TEXT = "the 0.5 1e-2\nforró 1 -2\n"


@pytest.mark.parametrize("content", [TEXT, "2 2\n" + TEXT.replace("\n", " \n")])
def test_glove_and_fasttext_files_serve_either_spelling_of_an_accent(tmp_path, content):
    path = str(write(tmp_path / "words.vec", content))
    assert word_vectors(path, ["Forro\u0301"], "{}", 0).tolist() == [[1, -2]]
    with pytest.raises(InputError, match="has no vector for rock"):
        word_vectors(path, ["rock"], "{}", 0)


@pytest.mark.parametrize(
    "content",
    [gzip.compress(TEXT.encode() * 9), TEXT.encode("utf-16"), b"2 2\nthe \0\0\x80?\0\0\0@\n"],
    ids=["packed", "utf-16", "binary"],
)
def test_another_format_is_not_said_to_lack_the_words(tmp_path, content):
    with pytest.raises(InputError, match="is not UTF-8 text"):
        word_vectors(str(write(tmp_path / "words", content)), ["forró"], "{}", 0)
