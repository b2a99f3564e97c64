import numpy as np
import pytest
import soxr
import torch
from sklearn.covariance import ShrunkCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from musicbench.models.key_net import KeyNet
from musicbench.models.texture import Texture
from musicbench.models.texture_cnn import TextureCnn
from musicbench.runner.checkpoint import Card
from musicbench.tasks.key import KEYS
from tests.helpers import sine


def cadence(tonic, third):
    chords = [(0, third, 7), (5, 5 + third, 12), (7, 11, 14), (0, third, 7)]
    hertz = [[440 * 2 ** ((tonic + step - 69) / 12) for step in chord] for chord in chords]
    return np.concatenate([sum(sine(each, 1, 11_025) for each in chord) for chord in hertz]) / 4


@pytest.fixture(scope="module")
def templates():
    return Card(task="key", primary="", model="krumhansl").build().eval()


@pytest.mark.parametrize(
    ("tonic", "third", "key"), [(60, 4, "C major"), (57, 3, "A minor"), (66, 3, "F# minor")]
)
def test_the_templates_name_a_cadence_and_a_slowed_one_as_training_labels_it(
    templates, tonic, third, key
):
    music = cadence(tonic, third)
    assert templates(torch.tensor(music).float()) == key
    for factor in templates.slowdowns[::7]:
        slowed = torch.tensor(soxr.resample(music, 1, factor)).float()
        assert templates(slowed) == templates.stretched(key, factor)


def test_a_key_of_another_mode_teaches_its_tonic_alone(templates):
    target = templates.target("C other", 0)
    assert {KEYS[index] for index in target.nonzero()} == {"C major", "C minor"}
    assert templates.target("C major", 0).tolist() == [1] + [0] * 23


@torch.no_grad()
def test_key_net_moves_its_answer_with_the_pitches():
    torch.manual_seed(0)
    model, pitches = KeyNet(24).eval(), torch.zeros(1, 80, 216)
    pitches[..., 3 * 27 : 3 * 30] = 9 * torch.rand(80, 9)  # three semitones inside one octave
    before, after = (model.rate(pitches.roll(3 * shift, 2)).view(2, 12) for shift in (0, 2))
    torch.testing.assert_close(after, before.roll(2, 1))
    assert not torch.allclose(after, before)


def test_texture_ignores_level_and_its_neighbours():
    texture, audio = (
        Texture(0),
        torch.randn(4, Texture.window).cumsum(1).diff(n=2, prepend=torch.zeros(4, 2)),
    )
    alone = texture(audio[3:] / 50)
    torch.testing.assert_close(texture(audio)[3:], alone, atol=2e-3, rtol=0)
    assert alone.shape == (1, Texture.size)


def test_the_discriminant_is_scikit_learns():
    torch.manual_seed(0)
    classes = torch.arange(90) % 3
    features = torch.randn(90, Texture.size) + torch.randn(3, Texture.size)[classes] / 5
    features = (features - features.mean(0)) / features.std(0, correction=0)
    model = TextureCnn(3, shrinkage=0.4)
    model.texture.forward = lambda rows: rows
    model.fit(zip((3 * features + 1)[:, None], classes, strict=True))
    theirs = LinearDiscriminantAnalysis(
        "lsqr", covariance_estimator=ShrunkCovariance(shrinkage=0.4)
    )
    expected = theirs.fit(features, classes).decision_function(features) - np.log(1 / 3)
    # They shrink towards the mean variance within classes, here 0.96, and we towards 1.
    assert model.discriminant(3 * features + 1).numpy() == pytest.approx(
        expected, abs=0.06 * abs(expected).max()
    )
