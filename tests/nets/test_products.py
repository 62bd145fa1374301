"""Every route of a product gives the exact answer, whatever its operands' layout."""

import pytest
import torch

from psodbn_cli.nets import products
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.products import Product

SIZES = [(5, 7, 4), (2, 3, 4), (6, 1, 3)]
CALL_COSTS = {"torch": (-1e15, 0), "padded": (1e15, 1e6), "net by net": (1e15, 0)}


@pytest.fixture(params=CALL_COSTS)
def route(request, monkeypatch):
    """Price the calls so that one route is the cheapest on any processor."""
    for name, cost in zip(("TORCH_CALL", "BLAS_CALL"), CALL_COSTS[request.param], strict=True):
        monkeypatch.setattr(products, name, cost)


@pytest.fixture(params=[1e9, -1e9], ids=["as it lies", "transposed first"])
def crossed(request, monkeypatch):
    monkeypatch.setattr(products, "TRANSPOSED_CELL", request.param)


def padded(shapes, transposed):
    """Small whole numbers, so that no order of summing rounds."""
    rows, columns = map(max, zip(*shapes, strict=True))
    stack = torch.zeros(len(shapes), rows, columns)
    for net, shape in enumerate(shapes):
        stack[net, : shape[0], : shape[1]] = torch.randint(-9, 9, shape)
    return stack.mT.contiguous().mT if transposed else stack


@pytest.mark.parametrize("turned", [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize("shared", [False, True])
def test_a_product_follows_its_operands_contents_and_buffers(route, crossed, turned, shared):
    torch.manual_seed(0)
    multiply = Product(torch.zeros(3, 6, 4), SIZES)
    with engine():
        for _ in range(4):
            left = padded([size[:2] for size in SIZES], turned[0])
            right = padded([size[1:] for size in SIZES[: 1 if shared else 3]], turned[1])
            for _ in range(2):
                left.add_(left)
                exact = (left[:, :, :, None] * right[:, None]).sum(2)
                assert torch.equal(multiply(left, right), exact)


@pytest.mark.parametrize("rows, inner, columns", [(300, 90, 7), (300, 90, 1), (1, 30_000, 5)])
@pytest.mark.parametrize("inputs, nets", [(1, 1), (1, 3), (3, 3)])
def test_a_product_by_row_reads_some_of_many_inputs(rows, inner, columns, inputs, nets):
    torch.manual_seed(0)
    weight = torch.randint(-9, 9, (nets, columns, inner)).float()
    below = torch.randint(-9, 9, (inputs, inner + 5, rows)).float()[:, :inner]
    exact = (weight.double() @ below.double()).float()
    with engine(), products.rounding_columns_alike():
        assert torch.equal(Product(torch.zeros(nets, rows, columns).mT)(weight, below), exact)


@pytest.mark.parametrize("fallback", [False, True])
def test_products_keep_all_of_float32_whatever_precision_the_caller_set(
    monkeypatch, request, fallback
):
    if fallback:
        monkeypatch.setattr("psodbn_cli.nets.device._onednn_is_exact", lambda: False)
    matmul = torch.backends.mkldnn.matmul
    matmul.fp32_precision = "bf16"
    request.addfinalizer(lambda: setattr(matmul, "fp32_precision", "none"))
    values = torch.rand(3, 200, 200, generator=torch.Generator().manual_seed(0))
    with engine():
        assert torch.equal(torch.bmm(values, torch.eye(200).repeat(3, 1, 1)), values)
        assert not fallback or matmul.fp32_precision == "ieee"
