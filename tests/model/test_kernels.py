"""Each kernel against its PyTorch definition in float64."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.model import operations
from pipeline.model.kernels import packing

# Each pair is compiled anew, so there are few: the default, and an odd one wider than a vector.
SIZES = st.sampled_from([(6, 3), (17, 1)])
SEEDS, MEMBERS = st.integers(0, 999), st.integers(1, 3)


def assert_matches(operation, shapes, seed, *constants, scales=(), tolerance=2e-5):
    generator = torch.Generator().manual_seed(seed)
    inputs = [torch.randn(shape, generator=generator) * 0.5 for shape in shapes]
    for tensor, scale in zip(inputs, scales, strict=False):
        tensor *= scale
    results = []
    for dtype in torch.float32, torch.float64:
        tensors = [tensor.to(dtype).requires_grad_() for tensor in inputs]
        output = operation(*tensors, *constants)
        direction = torch.randn(output.shape, generator=generator.manual_seed(1)).to(dtype)
        results.append([output, *torch.autograd.grad(output, tensors, direction)])
    assert "Kernel" in results[0][0].grad_fn.name()
    for fast, exact in zip(*results, strict=True):
        assert (fast - exact).abs().max() <= tolerance * (1 + exact.abs().max())


def batch(rows, features, gaps, seed):
    values = np.where(np.random.default_rng(seed).random((rows, features)) < gaps, np.nan, 1)
    source, slots, tiles, cells, _ = packing.pack(values.astype(np.float32))
    return operations.Cells(source, slots, tiles, len(cells) - features, torch.device("cpu")), len(
        cells
    )


@given(SIZES, MEMBERS, st.integers(1, 700), st.integers(1, 150), SEEDS)
def test_feed_forward(size, members, cells, hidden, seed):
    d = size[0]
    shapes = [(cells, d), (hidden, d), (hidden, 1), (hidden, d), (1, d)]
    assert_matches(operations.feed_forward, [(members, *shape) for shape in shapes], seed)


@given(
    SIZES,
    MEMBERS,
    st.integers(1, 70),
    st.integers(1, 37),
    st.sampled_from([0, 0.3, 0.9, 1]),
    st.booleans(),
    SEEDS,
)
def test_attention(size, members, rows, features, gaps, dropout, seed):
    (d, heads), (cells, count) = size, batch(rows, features, gaps, seed)
    keep = 2.0 * (
        torch.rand(members, count, d, generator=torch.Generator().manual_seed(seed)) < 0.5
    )
    shapes = [(members, count, d), (members, 2, 2, d), (members, 4, d, d)]
    assert_matches(
        operations.attention_sublayer,
        shapes,
        seed,
        cells,
        heads,
        keep if dropout else None,
        tolerance=1e-4,
    )


@given(st.sampled_from([10, 100, 1e4]), SEEDS)
def test_attention_with_extreme_logits(scale, seed):
    cells, count = batch(20, 9, 0.3, seed)
    scales = torch.tensor([scale, scale, 1, 1])[:, None, None]
    shapes = [(1, count, 6), (1, 2, 2, 6), (1, 4, 6, 6)]
    assert_matches(
        operations.attention_sublayer,
        shapes,
        seed,
        cells,
        3,
        None,
        scales=(1, 1, scales),
        tolerance=2e-3,
    )


@given(SIZES, MEMBERS, st.integers(1, 600), SEEDS)
def test_norm(size, members, cells, seed):
    assert_matches(operations.norm, [(members, cells, size[0]), (members, 2, size[0])], seed)


@given(SIZES, MEMBERS, st.integers(1, 99), st.integers(1, 8), SEEDS)
def test_lookup(size, members, sums, terms, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(11, size=(sums, terms), dtype=np.int32)
    weights = rng.random((sums, terms), np.float32)
    assert_matches(operations.lookup, [(members, 11, size[0])], seed, rows, weights)


@given(MEMBERS, st.integers(1, 70), st.integers(1, 99), st.integers(1, 70), st.booleans(), SEEDS)
def test_dense(members, rows, inputs, outputs, is_hidden, seed):
    keep = 2.0 * (torch.rand(rows, outputs, generator=torch.Generator().manual_seed(seed)) < 0.5)
    shapes = [(members, rows, inputs), (members, outputs, inputs), (members, outputs, 1)]
    assert_matches(operations.dense, shapes, seed, is_hidden, keep if is_hidden else None)


@given(MEMBERS, st.integers(1, 70), st.integers(1, 99), SEEDS)
def test_muon(members, outputs, inputs, seed):
    state = torch.randn(5, members, outputs, inputs, generator=torch.Generator().manual_seed(seed))
    exact = state.double()
    rates = operations.AdamRates(0.01, 0.02, 0.1, 0.01, 0.99, 0.5, 1e-8, 0.05)
    operations.muon_step(state, rates)
    operations.muon_step(exact, rates)
    torch.testing.assert_close(state, exact.float(), atol=1e-4, rtol=0)


def test_muon_moves_weak_directions_nearly_as_far_as_strong_ones():
    state = torch.zeros(5, 1, 2, 3)
    state[1, 0] = torch.tensor([[10.0, 0, 0], [0, 0.5, 0]])
    operations.muon_step(state, operations.AdamRates(0, 0, 0.1, 0, 1, 1, 0, 0))
    assert all(0.6 < size < 1.3 for size in torch.linalg.svdvals(state[0, 0]))


def test_adam():
    state = torch.rand(5, 1001, generator=torch.Generator().manual_seed(0))
    state[:3] -= 0.5
    exact = state.double()
    rates = operations.AdamRates(0.01, 0.02, 0.1, 0.01, 0.99, 0.003, 1e-8, 0.05)
    operations.adam_step(state, rates)
    operations.adam_step(exact, rates)
    torch.testing.assert_close(state, exact.float())


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(("processor", "lanes"), [("haswell", 8), ("generic", 4)])
def test_other_processors_match_the_authors(processor, lanes):
    script = (
        "from tests.model.test_network import *\n"
        "from pipeline.model.kernels.processor import LANES\n"
        f"assert LANES == {lanes}\n"
        "test_logits_and_gradients_match_the_authors(golden_network(), nullcontext)"
    )
    features = {"NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"} if processor == "haswell" else {}
    subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_CPU_NAME": processor} | features,
        check=True,
    )


@given(st.sampled_from([0, 1, 2, 16, 17, 256]), SEEDS)
def test_rescale_interpolates(knots, seed):
    rng = np.random.default_rng(seed)
    inputs, outputs = np.sort(rng.normal(size=(2, knots)))
    values = np.concatenate([rng.normal(size=50), inputs, [np.nan]])
    expected = np.interp(values, inputs, outputs) if knots else np.nan
    expected = np.where(np.isnan(values), np.nan, expected)
    np.testing.assert_allclose(packing.rescale(values, inputs, outputs), expected, atol=1e-6)


@given(st.integers(1, 20), st.sampled_from([0, 0.3, 1]), SEEDS)
def test_packing_gives_the_same_bits_as_plain_python(rows, gaps, seed):
    def both_ways(step, *arguments):
        plain, compiled = step.function(*arguments), step.compiled(*arguments)
        np.testing.assert_equal(plain, compiled)
        return plain

    rng = np.random.default_rng(seed)
    values = np.where(rng.random((rows, 3)) < gaps, np.nan, rng.random((rows, 3)))
    knots = np.sort(rng.random((3, 256)))
    both_ways(packing.rescale, values.flatten(), knots[0], knots[1])
    *_, features, cells = both_ways(packing.pack, values.astype(np.float32))
    layout = np.array([3, 30, 40]), np.array([True, False, True])
    curves = knots.astype(np.float32), np.array([16, 4]), np.array([0.2, 0.3], np.float32)
    both_ways(packing.embedding_terms, features, cells, *layout, 1.0, *curves)
