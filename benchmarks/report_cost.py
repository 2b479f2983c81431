"""CPU seconds of the evaluate stage against training, on 200 made-up rows of many features.

python -m benchmarks.report_cost [MODEL [FEATURES ...]]
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

_ROWS = 200


def cpu_seconds(folder: Path, *command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", *command], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(model: str, features: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(_ROWS, features)).round(3)).add_prefix("x")
    labels = table.iloc[:, :5].sum(axis=1) + rng.logistic(size=_ROWS) > 0
    table.mask(rng.random(table.shape) < 0.1).assign(y=labels).to_csv(folder / "t.csv", index=False)
    cpu_seconds(folder, "pipeline.cli", "init", "p", "--data", "t.csv", "--target", "y")

    project, yaml = folder / "p", YAML()
    params = yaml.load(project / "params.yaml")
    params["models"], params["baselines"]["models"] = {model: {}}, ["mean_logistic"]
    params["study"]["workers"] = 1
    yaml.dump(params, project / "params.yaml")
    for stage in "validate", "mask", "split", "baselines":
        cpu_seconds(project, f"stages.{stage}")
    training = cpu_seconds(project, "stages.train", model)
    evaluating = cpu_seconds(project, "stages.evaluate")
    print(f"{model}, {features:,} features: train {training:.0f} s, evaluate {evaluating:.0f} s")


if __name__ == "__main__":
    for count in sys.argv[2:] or (250, 500, 2000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.argv[1] if sys.argv[1:] else "naim_plus", int(count), Path(scratch))
