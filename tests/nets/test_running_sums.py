from math import prod

import pytest
import torch

from psodbn_cli.nets.running_sums import RunningSums, blocks_of


def test_whole_blocks_stay_the_same_blocks():
    for bins in range(1, 1100):
        assert prod(blocks := blocks_of(bins)) >= bins
        assert blocks_of(prod(blocks)) == blocks


@pytest.mark.parametrize("bins", [1, 2, 6, 132])
def test_running_sums_equal_cumsum(bins):
    values = torch.arange(2.0 * bins * 3).view(2, bins, 3) % 7
    before, after = torch.empty(2, *values.shape)
    RunningSums(before, after=False)(values, less=values[:, :1])
    (backwards := RunningSums(after, after=True))(values)
    assert torch.equal(before, values.cumsum(1) - values - values[:, :1])
    assert torch.equal(backwards.total(), values.sum(1))
    assert torch.equal(after, values.sum(1, keepdim=True) - values.cumsum(1))
