"""What people see in MLflow, from the project's own store and from a real server."""

import json
import shutil
import urllib.request

import pytest

from tests.app.browser import chromium
from tests.project.driver import free_port, wait_until

QUIET = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}


def parents(project, database="mlflow.db"):
    return [run for run in project.runs(database) if "mlflow.parentRunId" not in run]


def test_a_server_shows_what_changed_and_where_each_result_came_from(project):
    port, champion = free_port(), "naim"
    address = f"http://127.0.0.1:{port}"
    server = f"mlflow server --host 127.0.0.1 --port {port} --workers 1"

    def run(command):
        return project.run(command, MLFLOW_TRACKING_URI=address)

    def ask(path):
        with urllib.request.urlopen(f"{address}/api/2.0/mlflow/{path}") as reply:
            return json.load(reply)

    project.set({"models": {champion: {"max_epochs": 4, "layers": 1}}})
    project.commit()
    with project.serving(
        f"{server} --backend-store-uri sqlite:///s.db > s.log 2>&1", port, **QUIET
    ):
        assert "previous champion" not in run("dvc repro")
        project.set({f"models.{champion}.max_epochs": 3})
        last_lines = run("dvc repro").split("stages.publish")[1]
        run("python -m stages.publish")

        first, second, third = parents(project, "s.db")
        names = ["run 1", f"run 2: {champion}.max_epochs=3", "run 3: again"]
        assert [each["name"] for each in (first, second, third)] == names
        assert [each["mlflow.source.git.dirty"] for each in (first, second)] == ["false", "true"]
        news = f"ROC AUC went from {first['roc_auc']:.3f} to {second['roc_auc']:.3f}"
        assert "differs from the previous champion, version 1" in last_lines and news in last_lines
        (copy,) = (project / "mlartifacts").rglob(f"{second['id']}/artifacts/report.html")
        assert news in copy.read_text()
        assert news not in (project / "reports/report.html").read_text()

        version = ask("registered-models/alias?name=naim&alias=champion")["model_version"]
        assert {"key": "git_uncommitted", "value": "params.yaml"} in version["tags"]
        model = ask(f"logged-models/{version['source'].removeprefix('models:/')}")["model"]
        tags = {tag["key"]: tag["value"] for tag in model["info"]["tags"]}
        assert [str(each["version"]) for each in json.loads(tags["mlflow.modelVersions"])] == ["2"]
        score = next(each for each in model["data"]["metrics"] if each["key"] == "roc_auc")
        assert (score["value"], score["dataset_name"]) == (second["roc_auc"], "patients.csv")

        *_, origin, reused = (r for r in project.runs("s.db") if r["name"] == f"train@{champion}")
        curves = [
            ask(f"metrics/get-history?run_id={each['id']}&metric_key=train_loss&max_results=99")
            for each in (origin, reused)
        ]
        points = [[(p["step"], p["value"]) for p in curve["metrics"]] for curve in curves]
        assert points[0] == points[1] and len(points[0]) == 3
        assert f"/runs/{origin['id']}" in reused["mlflow.note.content"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_ui_opens_on_the_runs_and_their_scores(project, tmp_path):
    with (
        project.serving(f"naim ui --no-browser --port {free_port()}") as ui,
        chromium(tmp_path / "profile") as browser,
    ):
        url = next(line for line in ui.stdout if "The runs are at" in line).split()[-1]
        browser.open(url, width=2400)
        score = str(parents(project)[0]["validation_roc_auc"])
        wait_until(lambda: "run 1" in browser.text("body") and score in browser.text("body"), 60)

        ((model,),) = project.query("select model_id from logged_models")
        browser.open(url.replace("/runs?", f"/models/{model}?"), width=2400)
        wait_until(lambda: "Model versions" in browser.text("body"), 60)
        wait_until(lambda: "patients.csv" in browser.text("body"), 60)
        assert "Not registered" not in browser.text("body")
