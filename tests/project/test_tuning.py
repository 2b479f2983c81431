import re

import numpy as np

from pipeline.settings.params import load_params
from pipeline.table.splits import Plan
from tests.project.driver import kill
from tests.samples import patients


def test_a_search_resumes_ignores_test_rows_and_keeps_only_a_real_gain(project):
    def search(minutes):
        return project.run(f"naim tune --minutes {minutes}")

    def first_try(output):
        return re.search(r"try 0: (.*)", output)[1]

    project.set({"models.naim_plus.learning_rate": 1e-7, "study.workers": 1})
    killed = project.start("naim tune")
    before = next(line for line in killed.stdout if line.startswith("try 0"))
    kill(killed)
    assert re.search(r"[1-9] tries are stored", search_output := search(0.3))
    assert "now in params.yaml" in search_output
    models = load_params(project / "params.yaml").models
    assert models["naim_plus"].learning_rate >= 1e-3 and models["naim"].max_epochs == 10
    assert "# the most accurate" in (project / "params.yaml").read_text()
    tries = [run for run in project.runs() if run["name"].startswith("try")]
    assert len(tries) > 1 and all("learning_rate" in run for run in tries)

    # Today's settings are now the defaults, which one try does not beat. Test rows are changed.
    project.run("git checkout params.yaml")
    project.set({"models.naim_plus.max_epochs": "default", "study.workers": 1})
    table, test = patients(), Plan.load(project / "data/split.npz").folds[0].test
    table.loc[test, ["age", "pressure"]] = [1e6, np.nan]
    table.to_csv(project / "data/raw/patients.csv", index=False)
    settings, output = (project / "params.yaml").read_text(), search(0.02)
    assert first_try(output) == first_try(before)
    assert "no more than noise" in output and (project / "params.yaml").read_text() == settings
