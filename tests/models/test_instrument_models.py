import pytest
import torch
from transformers import Wav2Vec2FeatureExtractor

from musicbench.errors import InputError
from musicbench.models.attention import MelAttention, VggishAttention
from musicbench.models.han_cnn import HanCnn
from musicbench.models.wav2vec2 import PretrainedWav2Vec2, ReducedWav2Vec2
from tests import tiny_models


def size(model):
    return sum(weight.numel() for weight in model.parameters())


@pytest.fixture(scope="module")
def reduced():
    torch.manual_seed(0)
    return ReducedWav2Vec2(11).eval()


def test_the_models_have_the_published_sizes(reduced):
    assert (size(reduced), size(reduced.backbone)) == (35_445_387, 34_322_816)
    assert size(HanCnn(11)) == 1_446_123
    assert size(VggishAttention(20)) == size(MelAttention(20)) == 55_336


def test_hans_last_map_is_the_published_one():
    model = HanCnn(11)
    bands = model.mel(torch.zeros(1, model.window))
    assert bands.shape[1:] == (128, 43)
    assert model.stages(bands[:, None]).shape[1:] == (256, 10, 7)


@torch.no_grad()
def test_padding_and_neighbours_change_nothing_and_each_clip_is_heard_as_stock_would(reduced):
    lengths = torch.tensor([9000, 16_000, 9000, 5000])
    batch = 0.1 * torch.randn(4, 20_000) + 0.05
    logits = reduced(batch, lengths)
    for row, length in enumerate(lengths):
        clip = batch[row, :length].numpy()
        values = Wav2Vec2FeatureExtractor()(clip, sampling_rate=16_000, return_tensors="pt")
        frames = reduced.projector(reduced.backbone(values.input_values).last_hidden_state)
        torch.testing.assert_close(logits[row], reduced.head(frames.mean(1))[0], atol=1e-4, rtol=0)


@torch.no_grad()
def test_attention_is_the_weighted_mean_of_each_seconds_score():
    core, seconds = VggishAttention(1).attention.eval(), torch.zeros(1, 2, 128)
    core.embed[-1][1].weight.zero_()  # leaves the input as it is
    seconds[0, :, 0] = torch.tensor([0.0, 3.0]).clamp(min=1).log()  # sigmoids of 1/2 and 3/4
    for head in (core.score, core.weight):
        head.weight.fill_(1), head.bias.zero_()
    assert core(seconds).sigmoid().item() == pytest.approx((1 / 4 + 9 / 16) / (5 / 4))


def test_a_pretrained_wav2vec2_starts_from_its_weights(tmp_path):
    folder = tiny_models.wav2vec2(tmp_path / "model")
    first, second = (PretrainedWav2Vec2(3, folder, layers=1) for _ in range(2))
    assert len(first.backbone.encoder.layers) == 1 and first.backbone.training
    torch.testing.assert_close(first.backbone.state_dict(), second.backbone.state_dict())
    assert not any(w.requires_grad for w in first.backbone.feature_extractor.parameters())


def test_another_kind_of_model_is_refused_rather_than_left_random(tmp_path):
    with pytest.raises(InputError, match=r"not a Wav2Vec2Model|Cannot load"):
        PretrainedWav2Vec2(3, tiny_models.clap(tmp_path / "clap"))
