import shutil

import pytest
from filelock import FileLock

from tests.project.driver import Project
from tests.samples import patients

QUICK = {
    "models.naim.max_epochs": 10,
    "models.naim.layers": 1,
    "models.naim_plus.max_epochs": 10,
    "mask.test_rates": [0, 0.25, 0.5],
    "split.folds": 1,
    "tracking": {"experiment": "naim", "registered_model": "naim"},
    "evaluate.bootstrap": 50,
}


@pytest.fixture(scope="session")
def trained(tmp_path_factory, worker_id):
    """A project after `naim init` and `dvc repro`, made once. Tests leave it as it is."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "trained"
    folder.mkdir(exist_ok=True)
    project = Project(folder / "project")
    with FileLock(folder / "lock"):
        if not project.root.exists():
            patients().to_csv(folder / "patients.csv", index=False)
            output = Project(folder).run("naim init project --data patients.csv --target outcome")
            (folder / "init.log").write_text(output)
            project.set(QUICK)
            project.repro()
            project.commit()
    return project


@pytest.fixture
def project(trained, tmp_path):
    """A copy to change. So each test also runs on a moved folder, with a space and an accent."""
    return Project(shutil.copytree(trained.root, tmp_path / "étude un", symlinks=True))
