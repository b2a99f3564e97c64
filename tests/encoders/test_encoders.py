import json
import shutil

import numpy as np
import pytest
import torch
import transformers

import musicbench
from musicbench.audio.cache import cache_audio
from musicbench.encoders.heads import Heads
from musicbench.encoders.opening import open_encoder
from musicbench.encoders.store import Store
from musicbench.errors import InputError
from tests import tiny_models
from tests.helpers import save, sine, write

CPU = torch.device("cpu")
HEAR = """
import torch

class Model(torch.nn.Module):
    sample_rate, scene_embedding_size, timestamp_embedding_size = 32_000, 2, 1

def load_model(model_file_path=""):
    model = Model()
    model.scale = float(open(model_file_path).read()) if model_file_path else 1.0
    return model

def get_scene_embeddings(audio, model):
    return model.scale * torch.stack([audio.amax(1), audio.amin(1)], 1)

def get_timestamp_embeddings(audio, model):
    frames = audio.unfold(1, 320, 320).abs().amax(2, keepdim=True)
    return frames, (5 + 10 * torch.arange(frames.shape[1])).expand(len(audio), -1)
"""
XARES = """
import torch
from torch.nn import TransformerEncoder  # not the one that is meant

class LoudnessEncoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.sampling_rate, self.output_dim, self.hop_size_in_ms = 24_000, 1, 10
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, audio):
        return self.dropout(audio.unfold(1, 240, 240).abs().amax(2, keepdim=True))
"""
FUNCTION = """
def loudness(audio):
    return audio.unfold(1, 160, 160).abs().amax(2, keepdim=True)

loudness.sample_rate = 16_000
"""


def opened(name, *options):
    open_encoder.cache_clear()
    return open_encoder(str(name), *options)


def noise(seconds, rate):
    return torch.tensor(np.random.default_rng(1).normal(0, 0.1, round(seconds * rate))).float()


@torch.no_grad()
@pytest.mark.parametrize(
    ("kind", "rate", "frames"),
    [("wav2vec2", 16_000, 99), ("hubert", 24_000, 149), ("whisper", 16_000, 100)],
)
def test_embeddings_equal_the_stock_models_without_its_padding(tmp_path, kind, rate, frames):
    folder = getattr(tiny_models, kind)(tmp_path / kind)
    encoder, audio = opened(folder), noise(2, rate)
    stock = transformers.AutoModel.from_pretrained(folder)
    inputs = transformers.AutoFeatureExtractor.from_pretrained(folder)(
        audio.numpy(), sampling_rate=rate, return_tensors="pt"
    )
    layers = (stock.encoder if kind == "whisper" else stock)(
        **inputs, output_hidden_states=True
    ).hidden_states
    assert encoder.sample_rate == rate
    assert encoder.embed(audio)[0].equal(torch.stack([each[0, :frames].mean(0) for each in layers]))


@torch.no_grad()
@pytest.mark.parametrize("kind", ["wav2vec2", "whisper", "ast", "clap"])
def test_the_end_of_a_long_recording_is_heard_and_never_cropped_at_random(tmp_path, kind):
    encoder = opened(getattr(tiny_models, kind)(tmp_path / kind))
    audio = noise(12 if kind in ("ast", "clap") else 41, encoder.sample_rate)
    changed = torch.cat(
        [audio[: -encoder.sample_rate], torch.tensor(sine(900, 1, encoder.sample_rate)).float()]
    )
    assert encoder.embed(audio)[0].equal(encoder.embed(audio)[0])
    assert not encoder.embed(audio)[0].equal(encoder.embed(changed)[0])
    assert encoder.embed(audio[:3])[0].isfinite().all()


@torch.no_grad()
@pytest.mark.parametrize(
    ("kind", "slack"),
    [
        ("hear", 0.011),
        ("xares", 0.011),
        ("function", 0.011),
        ("wav2vec2", 0.021),
        ("whisper", 0.021),
        ("ast", 0.06),
    ],
)
def test_a_click_shows_in_the_frame_of_its_time_also_in_a_later_piece(tmp_path, kind, slack):
    code = {"hear": HEAR, "xares": XARES, "function": FUNCTION}
    if kind in code:
        encoder = opened(
            f"{write(tmp_path / 'mine.py', code[kind])}{':loudness' * (kind == 'function')}"
        )
    else:
        encoder = opened(getattr(tiny_models, kind)(tmp_path / kind))
    rate, layer = encoder.sample_rate, [0]
    calm = 0.01 * noise(40, rate)
    loud = calm.clone()
    loud[round(37.3 * rate) :][: rate // 100] *= 4 if kind not in code else 100
    [before], [after] = (encoder.embed(each, layer)[1] for each in (calm, loud))
    change = (after - before).square().sum(dim=1).square()
    middle = (change * torch.arange(len(change))).sum() / change.sum()
    assert len(after) == 40 * rate // encoder.hop + 1
    assert middle * encoder.hop / rate == pytest.approx(37.305, abs=slack)


def test_other_weights_code_or_preprocessing_get_another_cache(tmp_path):
    def folder(*given):
        return Store(opened(*given)).folder

    model = tiny_models.wav2vec2(tmp_path / "model")
    keys = [folder(model)]
    assert folder(shutil.copytree(model, tmp_path / "moved")) == keys[0]
    keys.append(folder(tiny_models.wav2vec2(tmp_path / "model", seed=1)))
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(model)
    keys.append(folder(model))
    hear = write(tmp_path / "hear.py", HEAR)
    keys += [folder(hear), folder(hear, str(write(tmp_path / "weights.txt", "2")))]
    keys.append(folder(write(hear, HEAR.replace("5 + 10", "0 + 10"))))
    assert len(set(keys)) == 6


def test_weights_that_hide_outside_a_module_get_another_cache(tmp_path):
    code = FUNCTION.replace("return audio", "return SCALE * audio") + "SCALE = 1\n"
    name = f"{write(tmp_path / 'mine.py', code)}:loudness"
    keys = []
    for scale in (1, 1.00001):
        opened(name).network.__globals__["SCALE"] = scale
        keys.append(opened(name).key)
    assert keys[0] != keys[1]


def test_an_edit_to_a_helper_module_gets_another_cache(tmp_path):
    helper = write(tmp_path / "helper_of_mine.py", "scale = 1\n")
    mine = write(tmp_path / "mine.py", "from helper_of_mine import scale\n" + FUNCTION)
    before = Store(opened(f"{mine}:loudness")).folder
    write(helper, "scale = 2\n")
    assert Store(opened(f"{mine}:loudness")).folder != before


def test_the_cache_mends_itself_refuses_a_full_disk_and_can_be_cleared(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MUSICBENCH_CACHE", str(tmp_path / "cache"))
    name = str(write(tmp_path / "mine.py", tiny_models.MEL_ENCODER))
    store, audio = Store(opened(name)), cache_audio(save(tmp_path / "a.wav", sine(440, 1)), 16_000)
    store.fill([audio], [1], CPU)
    whole = [np.array(each) for each in store.stored(audio.key, [1])]
    assert [each.shape for each in whole] == [
        (3, 48),
        (51, 48),
    ] and "encoding 0.00 GB" in capsys.readouterr().err
    [frames] = store.folder.rglob("*.layer*")
    frames.write_bytes(frames.read_bytes()[:-100])
    store.fill([audio], [1], CPU)
    assert store.stored(audio.key, [1])[1].tolist() == whole[1].tolist()

    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(1, 1, 5))
    with pytest.raises(InputError, match=r"The embeddings need .* Set fewer `frame_layers`"):
        store.fill([audio], [0, 1], CPU)
    assert [row["holds"] for row in musicbench.cache.list()] == ["decoded audio", name]
    musicbench.cache.clear(name)
    assert not store.folder.exists() and audio.entry.exists()


def test_remote_code_runs_only_when_asked_for(tmp_path):
    folder = tmp_path / "remote"
    tiny_models.hubert(folder)
    mark = tmp_path / "ran"
    write(
        folder / "own_model.py",
        f"open({str(mark)!r}, 'w').close()\nfrom transformers import HubertConfig, HubertModel\n"
        "class OwnConfig(HubertConfig):\n    model_type = 'own'\n"
        "class OwnModel(HubertModel):\n    config_class = OwnConfig\n",
    )
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "own"}
    config["auto_map"] = {"AutoConfig": "own_model.OwnConfig", "AutoModel": "own_model.OwnModel"}
    write(folder / "config.json", json.dumps(config))
    with pytest.raises(InputError, match="--trust-remote-code"):
        opened(folder)
    assert not mark.exists()
    assert opened(folder, None, True).sample.pooled.shape == (2, 16) and mark.exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import nothing_of_this_name", "ModuleNotFoundError"),
        ("class A: ...", "defines 0 classes that end in Encoder"),
        ("class AEncoder:\n    def __call__(self, audio): ...", "have a `sample_rate`"),
        ("class AEncoder:\n    def __init__(self, size): ...", "built with no arguments"),
        (
            "class AEncoder:\n    sample_rate = 8000\n    def __call__(self, a): return {}",
            "it gave dict",
        ),
        (XARES.replace("keepdim=True))", "keepdim=True)).mT"), "gave 1 frames of 10 ms"),
        (tiny_models.MEL_ENCODER.replace(".mT", ""), "last axis grows with the audio"),
        (XARES.replace("self.dropout(", "torch.nn.functional.dropout("), "two answers"),
    ],
)
def test_a_faulty_encoder_gets_a_plain_message(tmp_path, code, message):
    with pytest.raises(InputError, match=message):
        musicbench.run("genre/synth", encoder=write(tmp_path / "mine.py", code))


@pytest.mark.parametrize("hidden", [0, 5])
def test_each_head_of_a_grid_is_a_plain_network_of_its_own(hidden):
    torch.manual_seed(0)
    heads, features = Heads(3, 2, 4, hidden, 6, mixed=True), torch.randn(7, 9, 3, 4)
    for weight in heads.parameters():
        torch.nn.init.normal_(weight)
    for row, inputs in ((1, features[:, :, 1]), (3, heads.mix[0, 1, 0].softmax(0) @ features)):
        for depth, (weight, bias) in enumerate(zip(heads.weights, heads.biases, strict=True)):
            inputs = (inputs.relu() if depth else inputs) @ weight[row, 1] + bias[row, 1, 0]
        torch.testing.assert_close(heads(features)[row, 1], inputs)


def test_files_that_are_encoded_side_by_side_get_their_own_layers(tmp_path):
    encoder, threads = opened(tiny_models.wav2vec2(tmp_path / "model")), torch.get_num_threads()
    files = (save(tmp_path / f"{n}.wav", sine(200 + 90 * n, 1 + n / 4)) for n in range(8))
    store, audios = Store(encoder), [cache_audio(file, 16_000) for file in files]
    try:
        torch.set_num_threads(4)
        store.fill(audios, [1], CPU)
        assert torch.get_num_threads() == 4
    finally:
        torch.set_num_threads(threads)
    for audio in audios:
        alone = store.get(torch.from_numpy(audio.read()), None, [1], CPU)
        for stored, expected in zip(store.stored(audio.key, [1]), alone, strict=True):
            np.testing.assert_allclose(stored, expected, atol=1e-5)
