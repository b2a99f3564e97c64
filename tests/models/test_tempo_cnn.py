import json

import h5py
import librosa
import numpy as np
import pytest
import torch
from torch.nn import functional

import musicbench
from musicbench.errors import InputError
from musicbench.models import long_filters
from musicbench.models.tempo_cnn import LENGTHS, TempoCnn
from musicbench.runner.checkpoint import load_checkpoint
from tests import releases
from tests.helpers import save, write

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def by_conv2d(layer, rows):
    def convolve(picture, filters):
        return functional.conv2d(picture, filters.weight[:, :, None], filters.bias, padding="same")

    banks = torch.cat([convolve(rows[:, :, None], bank) for bank in layer.banks], dim=1)
    return functional.elu(convolve(functional.elu(banks), layer.mix))[:, :, 0]


@pytest.mark.parametrize(
    ("rows", "lengths", "frames"), [(1, LENGTHS, 256), (67, LENGTHS, 256), (4, (1, 2, 7), 9)]
)
@pytest.mark.parametrize(
    ("precision", "tolerance"), [(torch.float64, 1e-11), (torch.float32, 2e-5)]
)
def test_outputs_and_gradients_equal_plain_conv2d(rows, lengths, frames, precision, tolerance):
    torch.manual_seed(rows)
    layer = long_filters.LongFilters(3, lengths, 4, 5, frames).to(precision)
    inputs = (3 * torch.randn(rows, 3, frames, dtype=precision)).requires_grad_()
    upstream = torch.randn(rows, 5, frames, dtype=precision)
    ours, plain = (
        [output, *torch.autograd.grad(output, [inputs, *layer.parameters()], upstream)]
        for output in (layer(inputs), by_conv2d(layer, inputs))
    )
    for found, expected in zip(ours, plain, strict=True):
        assert (found - expected).abs().max() < tolerance * expected.abs().max()


def test_elu_equals_torchs_over_the_whole_range():
    values = torch.tensor([-1e30, -100, -1, -1e-6, 0, 1e-6, 1, 100, 1e30])
    torch.testing.assert_close(
        long_filters.elu_(values.clone()), functional.elu(values), atol=2e-7, rtol=0
    )


@torch.no_grad()
def test_inference_notices_changed_weights():
    layer, rows = long_filters.LongFilters(2, (4, 8), 3, 3, 16), torch.randn(2, 2, 16)
    layer(rows)
    layer.load_state_dict(long_filters.LongFilters(2, (4, 8), 3, 3, 16).state_dict())
    torch.testing.assert_close(layer(rows), by_conv2d(layer, rows))


def test_it_has_the_papers_number_of_parameters():
    assert sum(weight.numel() for weight in TempoCnn(256).parameters()) == 2_921_042


@pytest.mark.parametrize(("frames", "windows"), [(100, 1), (383, 1), (384, 2), (646, 4)])
def test_windows_are_slices_of_librosas_mel_spectrogram(frames, windows):
    model, audio = TempoCnn(256), np.random.default_rng(0).normal(size=512 * frames - 1)
    bands = {"n_mels": 40, "fmin": 20, "fmax": 5000, "power": 1}
    whole = librosa.feature.melspectrogram(y=audio, sr=11025, n_fft=1024, hop_length=512, **bands)
    padded = torch.tensor(np.pad(audio, (512, model.window)), dtype=torch.float32)
    starts = model.window_starts(len(audio))
    assert len(starts) == windows
    for index, start in enumerate(starts):
        expected = whole[:, 128 * index :][:, :256]
        found = model.mel(padded[None, 512 + start :][:, : model.window])[0]
        np.testing.assert_allclose(found[:, : expected.shape[1]], expected, rtol=1e-4)


def keras_file(path, first_length=32):
    """Random weights in the package's layout, and the network that Keras would make of them."""
    random, stored = np.random.default_rng(0), []

    def keep(*arrays):
        stored.append([array.astype("f") for array in arrays])
        return [torch.tensor(array) for array in stored[-1]]

    def norm(x):  # channels last, as in Keras
        gamma, beta, mean, variance = keep(*random.uniform(0.5, 1, (4, x.shape[-1])))
        return (x - mean) / (variance + 1e-3).sqrt() * gamma + beta

    def convolve(x, length, filters):
        shape = 1, length, x.shape[-1], filters
        kernel, bias = keep(
            random.normal(size=shape) / (length * shape[2]) ** 0.5, random.normal(size=filters)
        )
        x = functional.conv2d(x.movedim(3, 1), kernel.permute(3, 2, 0, 1), bias, padding="same")
        return functional.elu(x.movedim(1, 3))

    def dense(x, units):
        kernel, bias = keep(
            random.normal(size=(x.shape[1], units)) / x.shape[1] ** 0.5, random.normal(size=units)
        )
        return x @ kernel + bias

    mel = torch.tensor(random.random((2, 40, 256)), dtype=torch.float32)
    x = mel[..., None]
    for _ in range(3):
        x = convolve(norm(x), 5, 16)
    for pool in (5, 2, 2, 2):
        x = norm(x.unflatten(1, (-1, pool)).mean(dim=2))
        x = convolve(
            torch.cat([convolve(x, n, 24) for n in (first_length, *LENGTHS[1:])], 3), 1, 36
        )
    x = norm(x).flatten(1)
    for _ in range(2):
        x = norm(functional.elu(dense(x, 64)))
    logits = dense(x, 256)
    with h5py.File(path, "w") as file:
        layers = [{"config": {"name": f"layer{index}"}} for index in range(len(stored))]
        file.attrs["model_config"] = json.dumps({"config": {"layers": layers}})
        for index, arrays in enumerate(stored):
            group = file.create_group(f"model_weights/layer{index}")
            group.attrs["weight_names"] = [f"w{number}" for number in range(len(arrays))]
            group.update({f"w{number}": array for number, array in enumerate(arrays)})
    return mel, logits


def test_keras_weights_give_the_network_that_keras_would(tmp_path, generated):
    mel, expected = keras_file(tmp_path / "mine.h5")
    found = load_checkpoint(tmp_path / "mine.h5")[1].model.classify(mel)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    [result] = musicbench.eval("tempo/gtzan", checkpoint="mine.h5", data=generated)
    assert (result.model, result.trained_on, result.overlap) == ("tempo-cnn", [], "unknown")
    assert not list(result.folder.glob("*.ckpt"))  # their licence stays with the user's file


def test_other_weight_files_are_refused_by_name(tmp_path):
    keras_file(tmp_path / "other.h5", first_length=16)
    keras_file(tmp_path / "fma2018.h5")
    write(tmp_path / "text.h5", "not HDF5")
    song = save(tmp_path / "song.wav", releases.clicks(120, 1, 16_000))
    for name, message in {
        "other": "another network",
        "fma2018": "logarithmic",
        "text": "read",
    }.items():
        with pytest.raises(InputError, match=rf"{name}\.h5.*{message}"):
            musicbench.predict(song, checkpoint=f"{name}.h5")
