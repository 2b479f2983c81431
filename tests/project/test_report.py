import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from tests.project.driver import Project, free_port

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


def in_chromium(url, profile):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    flags += " --virtual-time-budget=15000 --window-size=1400,900"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    command = [
        "chromium",
        *flags.split(),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    command += [f"--user-data-dir={profile}", "--dump-dom", url]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_the_report_is_self_contained_and_user_text_stays_text(tmp_path):
    rng = np.random.default_rng(0)
    labels, script = rng.integers(8, size=240), "<script>document.title='run'</script>"
    table = pd.DataFrame(
        rng.normal(size=(240, 5)) + labels[:, None], columns=[script, "a.b", "c d", "é", "=e"]
    )
    table["${x}"] = np.char.add("<img src=x> $5-$", labels.astype(str))
    table.mask(rng.random(table.shape) < 0.05).to_csv(tmp_path / "odd one.csv", index=False)
    Project(tmp_path).run("naim init p --data 'odd one.csv' --target '${x}'")
    project = Project(tmp_path / "p")
    project.set(
        {
            "models": {"naim_plus": {"max_epochs": 3}},
            "baselines.models": ["mean_logistic"],
            "mask.test_mechanisms": ["mcar"],
        }
    )
    project.repro()

    page = in_chromium((project / "reports/report.html").as_uri(), tmp_path / "profile")
    assert "<title>Predicting ${x}</title>" in page and "&lt;script&gt;" in page
    assert "<script" not in page and "href=" not in page
    assert set(re.findall(r'<img src="(.{10})', page)) == {"data:image"}
    assert page.index("reaches a ROC AUC") < page.index("<img")
    assert str(table.iloc[3, 1])[:8] not in page


def test_the_ui_opens_on_the_table_of_runs(project, tmp_path):
    with project.serving(f"naim ui --no-browser --port {free_port()}") as ui:
        url = next(line for line in ui.stdout if "The runs are at" in line).split()[-1]
        assert project.runs()[0]["name"] in in_chromium(url, tmp_path / "profile")
