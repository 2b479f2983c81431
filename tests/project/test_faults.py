import re
import signal

from tests.project.driver import free_port

STAGES = ["validate", "mask", "split", "train naim", "baselines", "evaluate", "publish"]


def test_a_killed_stage_shows_as_killed_and_leaves_whole_files(project):
    before = len(project.runs())
    for stage in STAGES:
        project.run(
            f"exec python -m stages.{stage}", fails=True, NAIM_TEST_SIGNAL=str(signal.SIGKILL.value)
        )
    assert project.repro() == set()  # every output still has its hash
    project.run("python -m stages.split")
    statuses = [run["status"] for run in project.runs()[before:] if "naim.process" in run]
    assert statuses == ["KILLED"] * 7 + ["FINISHED"]


def test_after_ctrl_c_the_previous_model_comes_back(project):
    model = project.json("models/naim/model.json")
    project.set({"models.naim.max_epochs": 2})
    output = project.run(
        "dvc repro -s train@naim", fails=True, NAIM_TEST_SIGNAL=str(signal.SIGINT.value)
    )
    assert "Interrupted" in output and project.runs()[-1]["status"] == "KILLED"
    assert [path.name for path in (project / "models").iterdir()] == ["naim_plus"]
    project.run("dvc checkout --force")
    assert project.json("models/naim/model.json") == model
    project.run("dvc repro -s train@naim")
    assert len(project.json("models/naim/model.json")["history"]) == 2


def test_a_write_that_fails_leaves_the_old_file(project):
    (project / "out.csv").write_text("old")
    limited = "ulimit -f 4; python -B -m pipeline.cli predict data/raw/patients.csv -o out.csv"
    assert re.search(r"Could not write .*out\.csv", project.run(limited, fails=True))
    assert (project / "out.csv").read_text() == "old" and not list(project.root.glob(".*partial"))


def test_an_unreachable_server_is_found_before_training(project):
    uri = f"http://user:secret@127.0.0.1:{free_port()}"
    output = project.run("python -m stages.train naim", fails=True, MLFLOW_TRACKING_URI=uri)
    assert "could not use its store at http://127.0.0.1" in output
    assert "epoch" not in output and "secret" not in output


def test_a_deleted_experiment_does_not_stop_the_next_run(project):
    project.run("python -m stages.split")  # leaves an open parent, which is deleted too
    project.run("mlflow experiments delete --experiment-id 1", MLFLOW_DISABLE_TELEMETRY="true")
    assert "Restoring" in project.run("python -m stages.publish")
    assert project.query("select lifecycle_stage from experiments where name = 'naim'") == [
        ("active",)
    ]
