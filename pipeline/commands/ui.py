"""`naim ui`: MLflow's UI with one worker, opened on the table of runs."""

import os
import socket
import subprocess
import sys
import time
import webbrowser
from argparse import Namespace

from pipeline.errors import InputError
from pipeline.settings.params import load_params
from pipeline.tracking.store import open_store, tracking_errors, tracking_uri
from pipeline.tracking.view import view_query

_HOST = "127.0.0.1"


def run(arguments: Namespace) -> None:
    with tracking_errors():
        store = open_store(load_params().tracking.experiment)
        view = view_query(store)
    page = f"/#/experiments/{store.experiment_id}/runs?workflowType=machine_learning{view}"
    if tracking_uri().startswith("http"):
        _show(tracking_uri().rstrip("/") + page, arguments.browser)
        return
    if _is_listening(arguments.port):
        raise InputError(f"Port {arguments.port} is in use. Name another with --port.")
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", tracking_uri()]
    command += ["--host", _HOST, "--port", str(arguments.port), "--workers", "1"]
    command += ["--uvicorn-opts", "--log-level warning"]
    # Job runners and more workers would take six times the memory.
    with subprocess.Popen(
        command, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    ) as server:
        try:
            while not _is_listening(arguments.port):
                if server.poll() is not None:
                    raise InputError("MLflow's server did not start; its message is above.")
                time.sleep(0.2)
            _show(f"http://{_HOST}:{arguments.port}{page}", arguments.browser)
            server.wait()
        except KeyboardInterrupt:
            pass
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _show(url: str, in_browser: bool) -> None:
    print(f"The runs are at {url}", flush=True)
    if in_browser:
        webbrowser.open(url)
