"""The torch code under scripts/window must compute what the package computes when it predicts."""

import importlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from segmenter.alphabet import UNKNOWN, encode_residues
from segmenter.encoders.cnn import Cnn, CnnSettings
from segmenter.encoders.convolutions import Convolutions, Shape
from segmenter.encoders.profile import split_scores
from segmenter.profiles.scoring import scores_of_frequencies
from tests.synthetic import labelled_chains, random_sequence

torch = pytest.importorskip("torch", reason="needs the extra encoder")

SHAPE = {"width": 16, "channels": 16, "hidden": 32, "dilations": (1, 4, 2)}


@pytest.fixture
def parts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    torch.manual_seed(0)
    names = ("examples", "learning", "mixing", "network", "relatives", "stages")
    return SimpleNamespace(**{name: importlib.import_module(f"window.{name}") for name in names})


def test_saved_weights_give_the_features_that_were_trained(parts):
    shape, sequence, embeddings = Shape(**SHAPE), random_sequence(50), 3 + 0.2 * torch.randn(1, 50, 6)
    network = parts.network.Network(shape, {"esm": 6}, 0.5, 0.5).eval()
    network.beside["esm"].measure(embeddings[0])
    arrays = network.arrays()
    features = Convolutions(shape, {"esm": 6}, arrays).run(
        sequence, {"esm": embeddings[0].numpy()}, "float32"
    )
    found = torch.tensor(features @ arrays["heads/weight"] + arrays["heads/bias"])[:, :3].log_softmax(-1)
    expected = network(torch.tensor(encode_residues(sequence)[None]), {"esm": embeddings})["ss3"][0]
    np.testing.assert_allclose(found, expected.detach(), atol=0.01)


@pytest.mark.parametrize("dilation", [1, 4, 16])
def test_mixing_and_its_gradients_are_those_of_a_convolution(parts, dilation):
    rows, taps = torch.randn(2, 20, 5, requires_grad=True), torch.randn(9, 5, requires_grad=True)
    expected = torch.conv1d(rows.mT, taps.T[:, None], padding="same", dilation=dilation, groups=5).mT
    found, slopes = parts.mixing.mix(rows, taps, dilation), torch.randn(2, 20, 5)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, (rows, taps), slopes) for each in (found, expected))
    )


def test_profiles_are_scored_as_the_package_scores_them(parts):
    counts = np.random.default_rng(0).poisson(np.linspace(0.01, 3, 60)[:, None], (2, 60, 20)).astype(float)
    found = parts.relatives.split_scores(parts.relatives.scores_of_frequencies(torch.tensor(counts).float()))
    np.testing.assert_allclose(
        found, [split_scores(scores_of_frequencies(each)) for each in counts], atol=1e-3
    )


def test_only_letters_with_a_profile_mutate_and_only_into_its_residues(parts):
    codes, frequencies = torch.zeros(200, 30, dtype=torch.long), torch.zeros(200, 30, 20)
    frequencies[:, :15, 7] = 1
    found = parts.relatives.mutated(codes, frequencies, 0.6)
    assert set(found[:, :15].unique().tolist()) == {0, 7, UNKNOWN}
    assert set(found[:, 15:].unique().tolist()) == {0, UNKNOWN}
    assert (found[:, :15] == 7).float().mean() == pytest.approx(0.3, abs=0.05)


def test_no_batch_crosses_from_one_chain_into_the_next(parts):
    rng = np.random.default_rng(0)
    lengths = rng.integers(20, 60, 80)
    examples = parts.examples.Examples(lengths, torch.tensor(np.repeat(np.arange(80), lengths)))
    whole = list(examples.whole_batches(200))
    assert sorted(torch.cat([places.flatten() for places in whole]).tolist()) == list(range(lengths.sum()))
    drawn = examples.random_batches(200, rng)
    for places in whole + [next(drawn) for _ in range(50)]:
        assert (examples.codes[places] == examples.codes[places[:, :1]]).all()


def test_training_learns_and_resumes_from_its_checkpoint(parts, tmp_path, capsys):
    examples = parts.examples.labelled_examples([(chain, None) for chain in labelled_chains(30)], "cpu")
    lessons = parts.learning.Lessons(examples, examples, examples)
    stage, encoder = parts.stages.Stage("fast", "window", 60, 300, 300, 0.02), Cnn(CnnSettings(**SHAPE))
    reports = []
    for _ in range(2):
        parts.learning.learn("toy", stage, encoder, lessons, tmp_path)
        reports.append(capsys.readouterr().out.splitlines())
    assert reports[1] == reports[0][1:]
    commonest = examples.wanted[:, :3].sum(0).max() / examples.wanted[:, :3].sum()
    assert float(reports[1][0].split()[2].removesuffix("%")) > 100 * commonest + 15
