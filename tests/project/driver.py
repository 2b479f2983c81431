"""Driving a real project, as a user's shell would."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ruamel.yaml import YAML


class Project:
    def __init__(self, root):
        self.root = root
        self.connections = root.parent / "connections.log"
        # MLflow would turn its own telemetry off on seeing CI or pytest.
        hidden = ("CI", "PYTEST", "MLFLOW", "DO_NOT_TRACK", "DVC", "GX", "GIT", "EMAIL")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden)} | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(Path(__file__).parent / "hooks"),
            "NAIM_TEST_CONNECTIONS": str(self.connections),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def __truediv__(self, name):
        return self.root / name

    def start(self, command, **variables):
        return subprocess.Popen(
            ["bash", "-ec", command], cwd=self.root, env=self.environment | variables, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
        )  # fmt: skip

    def run(self, command, fails=False, **variables):
        process = self.start(command, **variables)
        try:
            output = process.communicate(timeout=300)[0]
        finally:
            kill(process)
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        return output

    def repro(self):
        """The stages that ran, but for `code`, which only links the package."""
        return set(re.findall(r"Running stage '(.*)'", self.run("dvc repro"))) - {"code"}

    def commit(self):
        self.run(
            "git config user.name test; git config user.email test@localhost; "
            "git add -A; git commit -qm step"
        )

    @contextmanager
    def serving(self, command, port=None, **variables):
        process = self.start(command, **variables)
        try:
            wait_until(lambda: port is None or process.poll() is not None or is_listening(port))
            assert process.poll() is None, process.stdout.read()
            yield process
        finally:
            kill(process)

    def set(self, settings):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        for path, value in settings.items():
            *sections, key = path.split(".")
            place = params
            for section in sections:
                place = place[section]
            place[key] = value
        yaml.dump(params, self / "params.yaml")

    def json(self, name):
        return json.loads((self / name).read_text(encoding="utf-8"))

    def query(self, sql, *arguments, database="mlflow.db"):
        with closing(sqlite3.connect(self / database)) as connection:
            return connection.execute(sql, arguments).fetchall()

    def runs(self, database="mlflow.db"):
        """Oldest first, each with its tags, params and metrics."""
        runs = []
        for run, name, status in self.query(
            "select run_uuid, name, status from runs order by start_time", database=database
        ):
            runs.append({"id": run, "name": name, "status": status})
            for table in "tags", "params", "latest_metrics":
                runs[-1] |= dict(
                    self.query(
                        f"select key, value from {table} where run_uuid = ?", run, database=database
                    )
                )
        return runs

    def champion_version(self):
        return self.query("select version from registered_model_aliases where alias = 'champion'")[
            0
        ][0]


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
