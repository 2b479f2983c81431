import shutil
import sys
import zipfile
from pathlib import Path

from tests.project.driver import Project, free_port
from tests.samples import patients

ROOT = Path(__file__).parents[2]


def test_a_clone_predicts_the_same_without_training(project, tmp_path):
    patients(20, seed=1).to_csv(tmp_path / "new.csv", index=False)
    project.run("dvc remote add --default store ../store && dvc push")
    project.commit()
    project.run("git clone -q . ../clone && naim predict ../new.csv -o ../here.csv")
    clone = Project(tmp_path / "clone")
    clone.run("dvc pull && naim predict ../new.csv -o ../there.csv")
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()
    assert clone.repro() <= {"publish"}
    clone.run("dvc repro --force --single-item publish")
    assert clone.champion_version() == 1


def test_experiments_are_tracked_and_leave_the_champion(project):
    # DVC itself cannot run experiments apart from a path with accents.
    project = Project(project.root.rename(project.root.with_name("study one")))
    project.run("dvc exp run --temp --name one -S models.naim_plus.max_epochs=2")
    project.run("dvc exp run --queue --name two -S models.naim_plus.max_epochs=3")
    project.run("dvc exp run --run-all")
    parents = [run for run in project.runs() if "mlflow.parentRunId" not in run][1:]
    epochs = {run["name"]: run["models.naim_plus.max_epochs"] for run in parents}
    assert epochs == {"one": "2", "two": "3"} and all(run["roc_auc"] > 0.5 for run in parents)
    assert project.champion_version() == 1 < len(project.query("select * from model_versions"))
    assert len(list((project / "mlruns").rglob("artifacts/report.html"))) == 3


def test_runs_that_start_at_once_share_a_new_database_and_one_version(project):
    (project / "mlflow.db").unlink()
    shutil.rmtree(project / "mlruns")
    runs = [project.start("python -m stages.publish", DVC_EXP_NAME=name) for name in "abc"]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], outputs
    assert [run["status"] for run in project.runs()] == ["FINISHED"] * 27
    assert len(project.query("select * from model_versions")) == 1


def test_a_tracking_server_gets_the_runs_and_the_model(project):
    port = free_port()
    command = f"mlflow server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///server.db"
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    own = len(project.runs())
    with project.serving(command + " > server.log 2>&1", port, **quiet):
        project.run("dvc repro -f -s split publish", MLFLOW_TRACKING_URI=f"http://127.0.0.1:{port}")
        other = Project(
            shutil.copytree(project.root, project.root.with_name("other"), symlinks=True)
        )
        other.run("rm -rf .git; git init -q")
        other.commit()
        refusal = other.run(
            "python -m stages.publish", fails=True, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{port}"
        )
    assert "'naim' belongs to another project" in refusal
    assert len(project.runs("server.db")) == 18 and len(project.runs()) == own
    assert project.query("select alias from registered_model_aliases", database="server.db") == [
        ("champion",)
    ]
    assert list((project / "mlartifacts").rglob("weights.safetensors"))


def test_a_wheel_is_complete_and_an_upgrade_reruns_the_stages_it_touches(project, tmp_path):
    project.run(f"cd '{ROOT}' && '{sys.executable}' -m hatchling build -t wheel -d '{tmp_path}'")
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    project.environment["PYTHONPATH"] += f":{tmp_path / 'site'}"
    project.run("naim init ../again --data data/raw/patients.csv --target outcome")
    with (tmp_path / "site/pipeline/report/plots.py").open("a") as plots:
        plots.write("# upgraded\n")
    assert project.repro() == set()  # nothing has told the project of the other environment yet
    project.run("naim upgrade")
    assert project.repro() - {"publish"} == {"evaluate"}
    with (tmp_path / "site/pipeline/trial/rivals.py").open("a") as rivals:
        rivals.write("# upgraded in place\n")
    assert "baselines" in project.run("dvc status")
    shutil.rmtree(tmp_path / "site")  # the links dangle
    assert project.repro() <= {"evaluate", "publish"}
    project.run("dvc repro --force --single-item code")
    assert (ROOT / "pipeline/project_format").is_file() and "up to date" in project.run(
        "dvc status"
    )


def test_publishing_repairs_a_version_under_any_path(project):
    project = Project(project.root.rename(project.root.with_name("a%20b ?#c")))
    for weights in (project / "mlruns").rglob("weights.safetensors"):
        weights.unlink()
    project.run("dvc repro --force --single-item publish")
    assert project.champion_version() == 1
    assert len(list((project / "mlruns").rglob("weights.safetensors"))) == 1
    assert {path.name for path in project.root.parent.iterdir()} == {project.root.name}
