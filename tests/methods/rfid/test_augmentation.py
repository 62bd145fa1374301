import numpy as np
import pytest

from psodbn_cli.data.encoding import fit_signal_encoder
from psodbn_cli.methods.rfid.augmentation import NoisyLoader, SignalAugmentation
from psodbn_cli.nets.batches import BatchLoader, RowSource

STRENGTHS = np.tile(np.array([0, 5, 6, 7, 8], np.float32), (10, 1))


def augmented(encoding, **noise):
    """Return a large batch as strengths again."""
    encoder = fit_signal_encoder(STRENGTHS, encoding)
    x = encoder(STRENGTHS)
    plain = BatchLoader([RowSource(np.arange(10), x.__getitem__, x.__getitem__)], "cpu")
    loader = NoisyLoader(plain, SignalAugmentation(**noise), encoder)
    units = next(loader.shuffled([0], 4000))[0][0].numpy().T + encoder.centre.astype(np.float32)
    return units ** (1 / encoder.power) * encoder.scale


@pytest.mark.parametrize("encoding", ["standard", "squared"])
def test_readers_drop_out_and_the_rest_share_one_gain_while_silent_ones_stay_silent(encoding):
    strengths = augmented(encoding, reader_dropout=0.3, gain_noise=0.5)
    heard = strengths > 0
    assert not heard[:, 0].any() and heard[:, 1:].mean() == pytest.approx(0.7, abs=0.02)
    gains = np.ma.array(strengths - STRENGTHS[0], mask=~heard)
    assert gains.std(axis=1).max() < 1e-5
    assert gains.mean(axis=1).std() == pytest.approx(0.5, abs=0.03)


def test_a_share_of_the_rows_loses_one_reader_and_never_two():
    lost = augmented("standard", reader_failure=0.5)[:, 1:] == 0
    assert lost.sum(axis=1).max() == 1
    assert lost.mean(axis=0) == pytest.approx([0.1] * 4, abs=0.02)


def test_a_scan_disturbs_each_reader_and_a_poor_receiver_misses_the_weakest():
    noisy = augmented("squared", scan_noise=0.5)
    assert not noisy[:, 0].any()
    assert np.cov(noisy[:, 1:].T) == pytest.approx(0.25 * np.eye(4), abs=0.03)
    missed = (augmented("squared", sensitivity_loss=8)[:, 1:] == 0).mean(axis=0)
    assert missed == pytest.approx(1 - np.sqrt(STRENGTHS[0, 1:] / 8), abs=0.02)
