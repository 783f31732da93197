"""The torch code that trains a CNN must compute what the encoder computes when it predicts."""

import zlib

import numpy as np
import pytest
from msgspec.structs import replace

from segmenter import Protein, Runtime
from segmenter.alphabet import UNKNOWN, encode_residues
from segmenter.encoders import known_encoders
from segmenter.encoders.profile import split_scores
from segmenter.profiles.scoring import scores_of_frequencies
from segmenter.targets import get_target
from tests.synthetic import labelled_chains, random_sequence

torch = pytest.importorskip("torch", reason="needs the extra encoder")

from segmenter.training import cnn  # noqa: E402
from segmenter.training.cnn import augmentation, network  # noqa: E402

pytestmark = pytest.mark.slow


def small_encoder(**settings):
    kind = known_encoders()["window"]
    return kind(kind.settings_type(width=16, channels=16, hidden=32, dilations=(1, 4, 2), **settings))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_saved_weights_give_the_features_that_were_trained():
    encoder, sequence = small_encoder(reads_profile=True, precision="float32"), random_sequence(50)
    protein = Protein("a", sequence, profile=torch.randn(50, 20).numpy())
    scores = torch.tensor(split_scores(protein.profile))[None]
    trained = network.Network(encoder.settings, {"profile": 40}, [3, 2], 0.5, 0.5).eval()
    trained.beside["profile"].measure(scores[0])
    arrays = trained.arrays()
    (features,) = encoder.with_arrays(arrays).encode([protein], Runtime())
    found = torch.tensor(features @ arrays["heads/weight"] + arrays["heads/bias"])[:, :3].log_softmax(-1)
    expected = trained(torch.tensor(encode_residues(sequence)[None]), {"profile": scores})[0, :, :3]
    np.testing.assert_allclose(found, expected.detach(), atol=0.01)


@pytest.mark.parametrize("beside", [{}, {"profile": 40}])
def test_a_network_can_start_from_the_blocks_of_another(beside):
    first, second = (network.Network(small_encoder().settings, beside, [size]) for size in (3, 6))
    second.start_from(stored := first.arrays())
    same = {name for name, array in second.arrays().items() if np.array_equal(array, stored[name])}
    assert same == {name for name in stored if not name.startswith(("features", "heads"))}


def test_rounding_changes_the_matrices_a_little_and_lets_them_compress():
    trained = network.Network(replace(small_encoder().settings, channels=64), {"esm": 200}, [3])
    trained.beside["esm"].measure(torch.randn(100, 200) * torch.logspace(-1, 2, 200))
    before = trained.arrays()
    trained.round_matrices()
    for name in ("esm/weight", "blocks/0/widen/weight", "blocks/2/chain/weight"):
        exact, rounded = before[name], trained.arrays()[name]
        errors = (rounded - exact).std(axis=1, dtype=float) / exact.std(axis=1, dtype=float)
        assert errors.max() < 0.03
        assert len(zlib.compress(rounded.tobytes())) < 0.7 * len(zlib.compress(exact.tobytes()))


@pytest.mark.parametrize("dilation", [1, 4, 16])
def test_the_depthwise_convolution_and_its_gradients_are_those_of_torch(dilation):
    rows, taps = torch.randn(2, 20, 5, requires_grad=True), torch.randn(9, 5, requires_grad=True)
    expected = torch.conv1d(rows.mT, taps.T[:, None], padding="same", dilation=dilation, groups=5).mT
    found, gradient = network.convolve(rows, taps, dilation), torch.randn(2, 20, 5)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, (rows, taps), gradient) for each in (found, expected))
    )


def test_profiles_are_scored_as_the_package_scores_them():
    counts = np.random.default_rng(0).poisson(np.linspace(0.01, 3, 60)[:, None], (2, 60, 20)).astype(float)
    found = augmentation.split_scores(augmentation.scores_of_frequencies(torch.tensor(counts).float()))
    np.testing.assert_allclose(
        found, [split_scores(scores_of_frequencies(each)) for each in counts], atol=1e-3
    )


def test_only_letters_with_a_profile_mutate_and_only_into_its_residues():
    codes, frequencies = torch.zeros(200, 30, dtype=torch.long), torch.zeros(200, 30, 20)
    frequencies[:, :15, 7] = 1
    found = augmentation.mutated(codes, frequencies, 0.6)
    assert set(found[:, :15].unique().tolist()) == {0, 7, UNKNOWN}
    assert set(found[:, 15:].unique().tolist()) == {0, UNKNOWN}
    assert (found[:, :15] == 7).float().mean() == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("keep_starts", [False, True])
def test_no_batch_crosses_from_one_chain_into_the_next(keep_starts):
    rng = np.random.default_rng(0)
    lengths = rng.integers(20, 60, 80)
    dataset = cnn.Dataset(lengths, torch.tensor(np.repeat(np.arange(80), lengths)), torch.zeros(0))
    whole = list(dataset.whole_batches(200))
    assert sorted(torch.cat([places.flatten() for places in whole]).tolist()) == list(range(lengths.sum()))
    stream = dataset.random_batches(200, keep_starts, rng)
    drawn = [next(stream) for _ in range(50)]
    for places in whole + drawn:
        assert (dataset.codes[places] == dataset.codes[places[:, :1]]).all()
    assert all(np.isin(places[:, 0], dataset.starts).all() for places in drawn) == keep_starts


def test_a_local_network_sees_no_distant_residue(tmp_path):
    heads, sequence = (cnn.Head(get_target("ss3")),), random_sequence(100)
    dataset = cnn.labelled_dataset(labelled_chains(5), heads)
    encoder, schedule = small_encoder(precision="float32"), cnn.Schedule(heads, 5, 300, local=True)
    arrays = cnn.train_cnn(encoder, schedule, cnn.Datasets(dataset, dataset), tmp_path / "state.pt", print)
    chains = [Protein("a", sequence), Protein("b", sequence + "W" * 100)]
    alone, fused = encoder.with_arrays(arrays).encode(chains, Runtime())
    np.testing.assert_allclose(alone[:70], fused[:70], atol=1e-5)


def test_training_learns_the_heads_of_any_targets_and_resumes(tmp_path):
    heads = (cnn.Head(get_target("ss3")), cnn.Head(get_target("burial").subclasses, 0.5))
    dataset = cnn.labelled_dataset(labelled_chains(30), heads)
    datasets, schedule = cnn.Datasets(dataset, dataset, dataset), cnn.Schedule(heads, 60, 300, 300, 0.02)
    reports = [], []
    for report in reports:
        arrays = cnn.train_cnn(small_encoder(), schedule, datasets, tmp_path / "state.pt", report.append)
    assert reports[1] == reports[0][1:]
    assert arrays["heads/bias"].shape == (3 + 8,)
    commonest = dataset.soft_labels[:, :3].sum(0).max() / dataset.soft_labels[:, :3].sum()
    assert float(reports[1][0].split()[1].removesuffix("%")) > 100 * commonest + 15
