"""The examples in the README and the docs, run as they are written."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pipeline.settings.checking import checked
from pipeline.settings.params import Params
from tests.project.driver import Project
from tests.samples import patients

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def test_from_a_file_to_predictions_and_a_clone(tmp_path):
    patients(120).to_csv(tmp_path / "patients.csv", index=False)
    patients(9, seed=1).drop(columns="outcome").to_csv(tmp_path / "new_patients.csv", index=False)
    first, *rest = examples("docs/your-data.md", "sh")
    assert first in examples("README.md", "sh")
    Project(tmp_path).run(first)
    project = Project(tmp_path / "ckd")
    project.commit()
    (tmp_path / "examples.py").write_text(
        "\n".join(code for page in PAGES for code in examples(page, "python"))
    )
    rest += [*examples("docs/one-case.md", "sh"), *examples("docs/export.md", "sh")]
    project.run("\n".join([*rest, "python ../examples.py", *examples("docs/experiments.md", "sh")]))
    assert len((project / "predictions.csv").read_text().splitlines()) == 10
    assert len((tmp_path / "elsewhere/predictions.csv").read_text().splitlines()) == 121


@pytest.mark.parametrize("text", [text for page in PAGES for text in examples(page, "yaml")])
def test_settings_are_valid(text):
    given = YAML(typ="safe").load(text)
    data = {"path": "t.csv", "target": "y"} | given.get("data", {})
    assert checked(Params, {"models": {"naim": {}}} | given | {"data": data}).models


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
