"""NAIMClassifier against stock PyTorch on the same network, side by side, on all cores.

python -m benchmarks.speed [--no-compile]
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import product

import numba
import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.common import seconds, synthetic
from pipeline import NAIMClassifier
from pipeline.model.kernels.processor import LANES
from pipeline.model.kernels.simd import Block, Shape, load, store
from pipeline.model.operations import without_kernels
from pipeline.predictor.hiding import hide_at_random

ROWS, EPOCHS = 20_000, 3
BATCH_SIZES = (16, 32, 64, 128, 256, 512)


class Stock(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.weight, self.bias = (nn.Parameter(torch.randn(features, 6)) for _ in range(2))
        layer = nn.TransformerEncoderLayer(6, 3, 1000, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 6, nn.LayerNorm(6), enable_nested_tensor=False)
        self.head = nn.Linear(features * 6, 2)

    def forward(self, values: Tensor, missing: Tensor) -> Tensor:
        tokens = self.bias + values[..., None] * self.weight
        return self.head(self.encoder(tokens, src_key_padding_mask=missing).flatten(1))


def stock_rate(model: nn.Module, features: int, batch: int, training: bool) -> float:
    """Rows a second, for tensors that are ready: no table is read, scaled or masked."""
    missing = (torch.rand(batch, features) < 0.27) & (torch.arange(features) > 0)
    values, labels = torch.randn(batch, features) * ~missing, torch.randint(2, (batch,))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def step() -> None:
        with torch.set_grad_enabled(training):
            logits = model(values, missing)
        if training:
            nn.functional.cross_entropy(logits, labels).backward()
            optimizer.step()
            optimizer.zero_grad()

    model.train(training)
    return batch / seconds(step, 7)


def our_rates(features: int, missing: float) -> tuple[float, float, float]:
    """Rows a second of whole calls to `fit` and `predict_proba`, and seconds for one row."""
    table, labels = synthetic(ROWS, features, missing)
    model, row = NAIMClassifier(max_epochs=EPOCHS, patience=None), table[:1]
    training = ROWS * EPOCHS / seconds(lambda: model.fit(table, labels), 3)
    return (
        training,
        ROWS / seconds(lambda: model.predict_proba(table)),
        seconds(lambda: model.predict_proba(row), 200),
    )


@numba.njit(parallel=True)
def _multiply_adds(memory: np.ndarray, steps: int, shape: Block) -> None:
    for thread in numba.prange(len(memory)):
        block, factor = load(memory, thread, shape), load(memory, thread, shape.row)
        for _ in range(steps):
            block = block * factor + factor
        store(memory, thread, block)


def peak_flops() -> float:
    """Measured with twelve independent chains of multiply-adds on each core."""
    memory, steps = np.full((numba.get_num_threads(), 12, LANES), 0.5, np.float32), 20_000_000
    return (
        2 * memory.size * steps / seconds(lambda: _multiply_adds(memory, steps, Shape(12, LANES)))
    )


def feed_forward_flops(features: int) -> float:
    """For one training row: six matrix products a layer. Recomputing is not counted."""
    cells = (
        ~np.isnan(
            hide_at_random(np.ones((ROWS, features), np.float32), 0.5, np.random.default_rng(0))
        )
    ).sum() / ROWS
    return cells * 6 * 6 * 2 * 6 * 1000


def compare(features: int, peak: float) -> None:
    stock = Stock(features)
    rates = {missing: our_rates(features, missing) for missing in (0, 0.27, 0.75)}
    print(f"\n{features} features, rows a second")
    for task, name in enumerate(("training", "prediction")):
        best, batch = max(
            (stock_rate(stock, features, size, not task), size) for size in BATCH_SIZES
        )
        print(f"  {name}: stock {best:,.0f} at batch {batch}")
        if "--no-compile" not in sys.argv:
            compiled = torch.compile(stock, dynamic=False)
            print(f"    torch.compile {stock_rate(compiled, features, batch, not task):,.0f}")  # type: ignore[arg-type]
        for missing, ours in rates.items():
            print(f"    ours, {missing:.0%} missing: {ours[task]:,.0f} ({ours[task] / best:.1f}x)")
    print(f"  one row: {rates[0][2] * 1000:.2f} ms")
    print(f"  75% missing trains {rates[0.75][0] / rates[0][0]:.1f}x as fast as none")
    print(f"  training reaches {rates[0][0] * feed_forward_flops(features) / peak:.0%} of the peak")


def other_sizes() -> None:
    print("\nKernels against our PyTorch path (training)")
    for (d, heads, hidden), features in product(
        [(4, 2, 8), (24, 4, 1000), (64, 4, 256)], [1, 30, 2000]
    ):
        table, labels = synthetic(min(2000, 16_000 // features), max(3, features), 0.27)
        model = NAIMClassifier(
            d_embedding=d,
            heads=heads,
            d_feedforward=hidden,
            layers=2,
            dropout=0.1,
            max_epochs=2,
            patience=None,
        )
        fit: Callable[[], object] = partial(
            model.fit, table.iloc[:, :features], np.arange(len(labels)) % 2
        )
        with without_kernels():
            slow = seconds(fit, 1)
        print(f"  d {d}, feed-forward {hidden}, {features} features: {slow / seconds(fit, 1):.1f}x")


if __name__ == "__main__":
    flops = peak_flops()
    print(f"{numba.get_num_threads()} threads, {LANES} lanes, peak {flops / 1e9:.0f} GFLOP/s")
    compare(14, flops)
    compare(57, flops)
    if "--other-sizes" in sys.argv:
        other_sizes()
