"""Side information for zero-shot tagging: a vector for each label."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from musicbench.errors import BadFile, InputError, reading, some
from musicbench.formats.text import composed, plain
from musicbench.formats.vocabulary import spelt_out

RANDOM, RANDOM_SIZE = "random", 300
TEXTS_AT_ONCE = 64
_WORD_AND_NUMBERS = re.compile(rb"\s*\S+([ \t]+[-+.\deE]+)+\s*")


def word_vectors(source: str, labels: Sequence[str], prompt: str, seed: int) -> Tensor:
    """`[labels, size]`, from a GloVe file, a text encoder of transformers, or `random`."""
    path = Path(source).expanduser()
    if source == RANDOM:
        draws = (np.random.RandomState([seed, zlib.crc32(label.encode())]) for label in labels)
        return torch.tensor(np.array([each.standard_normal(RANDOM_SIZE) for each in draws])).float()
    if path.is_file() or path.suffix.lower() in (".txt", ".vec"):
        return _glove(path, labels)
    return _encoded(source, prompted(labels, prompt))


def prompted(labels: Sequence[str], prompt: str) -> list[str]:
    return [prompt.replace("{}", spelt_out(label)) for label in labels]


def _glove(path: Path, labels: Sequence[str]) -> Tensor:
    """As in Choi et al., a phrase is joined into one word. Failing that, its words' mean serves."""
    names = [composed(label) for label in labels]
    ways = [[[name.lower()], [plain(name)], spelt_out(name).lower().split()] for name in names]
    wanted = {word.encode() for each in ways for words in each for word in words}
    found: dict[str, np.ndarray] = {}
    with reading(path, "GloVe's text format"), path.open("rb") as stream:
        for line in stream:  # 5 GB, of which only a few lines are parsed
            word, *numbers = line.removeprefix(b"\xef\xbb\xbf").split(maxsplit=1) or [b""]
            if word in wanted and word.decode() not in found:
                found[word.decode()] = np.array(numbers[0].split(), dtype=np.float32)
    if len({len(each) for each in found.values()}) > 1 or not np.isfinite([*found.values()]).all():
        raise BadFile(path, "is damaged: its vectors differ in length, or are not finite.")
    known = [next((words for words in each if {*words} <= found.keys()), None) for each in ways]
    if lacking := [label for label, words in zip(labels, known, strict=True) if not words]:
        _check_is_text(path)
        raise InputError(f"{path} has no vector for {some(lacking)}.")
    return torch.tensor(np.array([np.mean([found[w] for w in words or ()], 0) for words in known]))


def _check_is_text(path: Path) -> None:
    with path.open("rb") as stream:
        lines = [stream.readline(1 << 20) for _ in range(2)]  # word2vec's first gives the sizes
    if not all(_WORD_AND_NUMBERS.fullmatch(line) for line in lines if line.strip()):
        raise BadFile(path, "is not UTF-8 text with a word and its numbers a line. Is it packed?")


@torch.no_grad()
def _encoded(name: str, texts: Sequence[str]) -> Tensor:
    """The mean over each text's tokens."""
    (tokenizer, encoder), parts = _encoder(name), []
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        batch = list(texts[first : first + TEXTS_AT_ONCE])
        tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        mask = tokens.attention_mask[..., None]
        parts.append((encoder(**tokens).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1))
    return torch.cat(parts)


@lru_cache(maxsize=1)  # every fold asks
def _encoder(name: str) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer  # slow, and the other sources do without

    from musicbench.models.hub import from_hub, loading

    with loading(name) as place, torch.random.fork_rng(devices=[]):
        tokenizer = AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer, from_hub(AutoModel, name, ["pooler"], trust_remote_code=False)
