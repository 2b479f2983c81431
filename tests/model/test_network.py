import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch

from pipeline.model import operations
from pipeline.model.network import NAIM, Architecture
from pipeline.predictor.hiding import hide_at_random
from pipeline.task.classification import ClassHead

GOLDEN = json.loads((Path(__file__).parents[1] / "data" / "naim_small.json").read_text())
INPUTS = np.array(GOLDEN["inputs"], np.float32)
HEAD = ClassHead(GOLDEN["config"]["classes"])
both_paths = pytest.mark.parametrize("path", [nullcontext, operations.without_kernels])


def as_state(tree):
    """The authors' weights or gradients, laid out as one member of ours."""

    def norm(part):
        return [part["weight"], part["bias"]]

    features = tree["features"]
    state = {
        "embedding.table": [f["bias"] for f in features]
        + [row for f in features for row in f["table"]],
        "final_norm": norm(tree["final_norm"]),
        "head.weight": tree["head"]["weight"],
        "head.bias": np.c_[tree["head"]["bias"]],
    }
    for i, layer in enumerate(tree["layers"]):
        own = {
            "norms": [norm(layer["norm1"]), norm(layer["norm2"])],
            "projections": [layer[name] for name in ("query", "key", "value", "output")],
            "w_in": layer["ff_in"]["weight"],
            "b_in": np.c_[layer["ff_in"]["bias"]],
            "w_out": np.transpose(layer["ff_out"]["weight"]),
            "b_out": [layer["ff_out"]["bias"]],
        }
        state |= {f"layers.{i}.{name}": value for name, value in own.items()}
    return {
        name: torch.tensor(np.array(value), dtype=torch.float32)[None]
        for name, value in state.items()
    }


def golden_network():
    network = NAIM(
        Architecture(
            **{key.replace("classes", "outputs"): size for key, size in GOLDEN["config"].items()}
        )
    )
    network.load_state_dict(as_state(GOLDEN["weights"]))
    return network


@pytest.fixture
def network():
    return golden_network()


@both_paths
def test_logits_and_gradients_match_the_authors(network, path):
    with path():
        logits = network(INPUTS)[0].T
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(GOLDEN["labels"]))
        loss.backward()
    np.testing.assert_allclose(logits.detach(), GOLDEN["logits"], atol=1e-5, rtol=0)
    assert loss.item() == pytest.approx(GOLDEN["loss"], abs=1e-5)
    gradients = {name: weight.grad for name, weight in network.named_parameters()}
    torch.testing.assert_close(gradients, as_state(GOLDEN["gradients"]), atol=1e-5, rtol=0)


@both_paths
def test_no_other_row_changes_a_prediction(network, path):
    with path():
        alone = np.concatenate([network.distribution(row[None], HEAD) for row in INPUTS])
        np.testing.assert_allclose(
            network.distribution(np.tile(INPUTS, (9, 1)), HEAD), np.tile(alone, (9, 1)), atol=1e-6
        )


@both_paths
def test_a_missing_feature_gets_no_attention_and_gives_none(network, path):
    rows = INPUTS[[1, 1]].copy()  # the first feature is missing
    rows[1, 2] += 3
    with path():
        before = network.summarize(rows)[0].T.detach().clone()
        network.embedding.table.data[0, 0] += torch.arange(6)  # its bias
        network.embedding.table.data[0, 5] = 1e6  # the row that its value would multiply
        after = network.summarize(rows)[0].T.detach()
    assert torch.equal(before[:6, 0], before[:6, 1])
    assert torch.equal(before[6:], after[6:])
    assert not torch.equal(before[:6], after[:6]) and after.abs().max() < 100


def test_hiding_follows_the_papers_rule():
    values = np.ones((40_000, 8), np.float32)
    values[:, :2] = np.nan
    lost = np.isnan(hide_at_random(values, 0.5, np.random.default_rng(0)))[:, 2:]
    np.testing.assert_allclose(np.bincount(lost.sum(1)) / 40_000, [0.5] + [0.125] * 4, atol=0.01)
    np.testing.assert_allclose(lost.mean(0), 1.25 / 6, atol=0.01)
    assert not np.isnan(hide_at_random(values[:, 6:], 1, np.random.default_rng(0))).any()
