"""NAIMClassifier against stock PyTorch on the same network, side by side, on all cores.

python -m benchmarks.speed [--avx2] [--torch-compile] [--other-sizes]
"""

import os
import shlex
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numba
import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.common import measure, seconds, synthetic
from pipeline import NAIMClassifier
from pipeline.model.kernels.processor import LANES
from pipeline.model.kernels.simd import Block, Shape, load, store
from pipeline.model.operations import without_kernels
from pipeline.predictor.hiding import hide_at_random

ROWS, EPOCHS = 20_000, 3
BATCH_SIZES = (16, 32, 64, 128, 256, 512)
# Each library reads these when it is imported. Stock PyTorch loses its wider vectors too.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
FIRST_FIT = """
import pandas as pd
from pipeline import NAIMClassifier
table = pd.read_csv("table.csv")
NAIMClassifier(max_epochs=1).fit(table, table.pop("label")).save("model")
"""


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
    training = ROWS * EPOCHS / seconds(lambda: model.fit(table, labels), 1 if missing else 2)
    return (
        training,
        ROWS / seconds(lambda: model.predict_proba(table), 3),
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


def compare(features: int, peak: float, torch_compile: bool) -> None:
    stock = Stock(features)
    rates = {missing: our_rates(features, missing) for missing in (0, 0.27, 0.75)}
    print(f"\n{features} features, rows a second")
    for task, name in enumerate(("training", "prediction")):
        best, batch = max(
            (stock_rate(stock, features, size, not task), size) for size in BATCH_SIZES
        )
        print(f"  {name}: stock {best:,.0f} at batch {batch}")
        if torch_compile:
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


def first_run() -> None:
    """Whole processes, with an empty kernel cache and then with the one that the fit left."""
    table, labels = synthetic(500, 14, 0.27)
    python = shlex.quote(sys.executable)
    fit = f"NUMBA_CACHE_DIR=used {python} -c {shlex.quote(FIRST_FIT)}"
    predict = "naim predict row.csv --model model -o predicted.csv"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.assign(label=labels).to_csv(folder / "table.csv", index=False)
        table[:1].to_csv(folder / "row.csv", index=False)
        cold, warm = (measure(fit, folder)[0] for _ in range(2))
        print(f"\nThe first fit waits {cold - warm:.1f} s for compiling")
        for cache in "empty", "used":
            taken = measure(f"NUMBA_CACHE_DIR={cache} {predict}", folder)[0]
            print(f"`naim predict` of one row, {cache} cache: {taken:.1f} s")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--avx2", action="store_true", help="as on a processor without AVX-512")
    parser.add_argument("--torch-compile", action="store_true", help="time compiled stock too")
    parser.add_argument("--other-sizes", action="store_true", help="beyond the published network")
    options = parser.parse_args()
    if options.avx2 and not AVX2.items() <= os.environ.items():
        sys.exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], env=os.environ | AVX2))

    flops = peak_flops()
    print(f"{numba.get_num_threads()} threads, {LANES} lanes, peak {flops / 1e9:.0f} GFLOP/s")
    for features in 14, 57:
        compare(features, flops, options.torch_compile)
    first_run()
    if options.other_sizes:
        other_sizes()


if __name__ == "__main__":
    main()
