"""Time and memory through the interfaces that users call, on small and large tables.

python -m benchmarks.scale [stages serving million wide stream cluster]
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv
from ruamel.yaml import YAML

from benchmarks.common import measure, seconds, synthetic
from pipeline import NAIMClassifier

STAGES = ["validate", "mask", "split", "train@naim", "train@naim_plus"]
STAGES += ["baselines", "evaluate", "publish"]
ADULT = Path(__file__).parents[1] / "data/raw/adult.csv.gz"
BIN = Path(sys.executable).parent


def report(title: str, command: str, folder: Path) -> float:
    took, memory = measure(command, folder)
    print(f"{title}: {took:.2f} s, {memory:.2f} GB", flush=True)
    return took


def project(folder: Path, name: str, rows: int = 0, features: int = 0) -> Path:
    """A new project around a synthetic table or, without a size, around the demo data."""
    if not (folder / name).exists():
        data, target = (folder / f"{name}.csv", "y") if rows else (ADULT, "income")
        if rows:
            table, labels = synthetic(rows, features, 0.27)
            csv.write_csv(pa.Table.from_pandas(table.assign(y=labels)), data)
        report(f"{name}: naim init", f"naim init {name} --data {data} --target {target}", folder)
    return folder / name


def each_stage(folder: Path) -> None:
    commands = {stage: f"python -m stages.{stage.replace('@', ' ')}" for stage in STAGES}
    total = sum(report(f"  {stage}", command, folder) for stage, command in commands.items())
    print(f"  all stages: {total:.1f} s")


def stages(folder: Path) -> None:
    report("naim --help", "naim --help", folder)
    table, labels = synthetic(100, 4, 0.2)
    for model in NAIMClassifier(max_epochs=1), NAIMClassifier.plus(max_epochs=1):
        model.fit(table, labels)  # so that the kernels are compiled
    for root in project(folder, "small", 600, 14), project(folder, "demo"):
        report(f"{root.name}: dvc repro", "dvc repro", root)
        report(f"{root.name}: dvc repro again", "dvc repro", root)
    each_stage(folder / "small")


def trained_demo(folder: Path) -> Path:
    measure("dvc repro", root := project(folder, "demo"))
    return root


def serving(folder: Path) -> None:
    root, rows = trained_demo(folder), pd.read_csv(ADULT, nrows=1000)
    model = NAIMClassifier.load(root / "models/naim_plus")
    print(f"one row in Python: {1000 * seconds(lambda: model.predict_proba(rows[:1]), 99):.2f} ms")
    print(f"explaining 1,000 rows: {seconds(lambda: model.explain(rows), 1):.2f} s")
    rows.to_csv(root / "new.csv", index=False)
    report("naim predict, 1,000 rows", "naim predict new.csv -o out.csv", root)
    with ExitStack() as servers:
        port = _free_port()
        name = YAML(typ="safe").load(root / "params.yaml")["tracking"]["registered_model"]
        serve = f"MLFLOW_DISABLE_TELEMETRY=true mlflow models serve -m models:/{name}@champion"
        serve += f" --env-manager local -p {port}"
        _start(servers, serve, root, port)
        for count in 1, 1000:
            body = json.dumps({"dataframe_records": rows[:count].to_dict("records")}).encode()
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
            )
            took = seconds(lambda request=request: urllib.request.urlopen(request).read(), 30)
            print(f"HTTP, {count} row(s): {1000 * took:.1f} ms")


def million(folder: Path) -> None:
    for rows in 100_000, 1_000_000:
        script = (
            "import time; from benchmarks.common import *; from pipeline import NAIMClassifier; "
            f"X, y = synthetic({rows}, 14, 0.27); model = NAIMClassifier(max_epochs=1); "
            "model.fit(X[:99], y[:99]); start = time.time(); model.fit(X, y); "
            "print(round(time.time() - start, 1))"
        )
        _, memory = measure(f"cd {ADULT.parents[2]}; python -c '{script}' > {folder}/took", folder)
        print(
            f"one epoch, {rows:,} x 14: {(folder / 'took').read_text().strip()} s, {memory:.2f} GB"
        )
    root = project(folder, "million", 1_000_000, 50)
    _set(root, "models", {name: {"max_epochs": 1} for name in ("naim", "naim_plus")})
    _set(root, "mask", {"test_rates": [0, 0.75]})
    each_stage(root)


def wide(folder: Path) -> None:
    root = project(folder, "wide", 600, 500)
    measure("python -m stages.validate && python -m stages.mask && python -m stages.split", root)
    _set(
        root,
        "models",
        {name: {"max_epochs": 2, "batch_size": 256} for name in ("naim", "naim_plus")},
    )
    for name in "naim", "naim_plus":
        report(f"500 features, two epochs of {name}", f"python -m stages.train {name}", root)


def stream(folder: Path) -> None:
    root, table = trained_demo(folder), pd.read_csv(ADULT)
    body = table.to_csv(index=False, header=False)
    with (root / "big.csv").open("w") as file:
        file.write(",".join(table.columns) + "\n")
        file.writelines([body] * (copies := -(-10_000_000 // len(table))))
    model = NAIMClassifier.load(root / "models/naim_plus").model_
    features = model.schema.parse(table)
    print(f"the model alone: {copies * seconds(lambda: model.predict(features)):.1f} s")
    report("ten million rows", "naim predict big.csv -o out.csv --model models/naim_plus", root)


def cluster(folder: Path) -> None:
    root, port = project(folder, "cluster", 3000, 14), _free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    _set(
        root,
        "study",
        {
            "models": ["naim_plus"],
            "rivals": [],
            "folds": 4,
            "train_rates": [0, 0.3, 0.4, 0.5],
            "scheduler": address,
        },
    )
    with ExitStack() as servers:
        _start(servers, f"dask scheduler --port {port} {local}", root, port)
        times = []
        for workers in 1, 2:
            _start(servers, f"dask worker {address} --nthreads 1 --no-nanny {local}", root, port)
            times.append(report(f"{workers} worker(s)", "rm -rf .naim/study; naim study", root))
    print(f"two workers are {times[0] / times[1]:.2f}x as fast as one")


def _set(root: Path, section: str, value: object) -> None:
    yaml = YAML(typ="safe")
    yaml.dump(yaml.load(root / "params.yaml") | {section: value}, root / "params.yaml")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _start(servers: ExitStack, command: str, folder: Path, port: int) -> None:
    def stop() -> None:
        for each in [*process.children(recursive=True), process]:
            each.kill()

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(f"PATH={BIN}:$PATH {command}", shell=True, cwd=folder, **quiet)
    servers.callback(stop)
    while process.poll() is None:
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stages, serving, million, wide, stream, cluster)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
