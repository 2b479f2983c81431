"""The pages in Chromium: on a desktop, on a phone and on paper."""

import base64
import io
import re
import shutil
import unicodedata

import numpy as np
import pandas as pd
import pypdf
import pytest

from tests.app.browser import chromium
from tests.project.driver import Project, wait_until

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
SCRIPT = "<script>document.title='run'</script>"
LONG = "maximum_heart_rate_achieved_during_exercise_tests"
INCHES = {"A4": (8.27, 11.69), "Letter": (8.5, 11)}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A report on 8 classes and 45 features, with names that are long or look like code."""
    folder, rng = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    names = [SCRIPT, LONG, "a.b", "c d", "é", "=e", *(f"lab_{i}" for i in range(39))]
    labels = rng.integers(8, size=240)
    table = pd.DataFrame(rng.normal(size=(240, 45)) + labels[:, None], columns=names)
    table["${x}"] = np.char.add("<img src=x> $5-$", labels.astype(str))
    table["note"] = rng.choice(["<b>day</b>", "night"], 240)
    table.mask(rng.random(table.shape) < 0.05).to_csv(folder / "odd one.csv", index=False)
    Project(folder).run("naim init p --data 'odd one.csv' --target '${x}' --ignore note")
    project = Project(folder / "p")
    project.set(
        {
            "models": {"naim_plus": {"max_epochs": 3, "recipes": ["steady"]}},
            "split.folds": 2,
            "baselines.models": ["mean_logistic"],
            "mask.test_mechanisms": ["mcar"],
            "mask.draws": 1,
            "evaluate.subgroups": ["note", LONG],
        }
    )
    project.repro()
    return project / "reports/report.html", table


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def show(browser, page, width):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.call("Emulation.setDeviceMetricsOverride", **size)
    browser.call("Page.navigate", url=page.as_uri())
    wait_until(
        lambda: browser.ask("document.readyState == 'complete' && document.URL") == page.as_uri()
    )


def each(browser, selector, expression):
    return browser.ask(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


@needs_chromium
def test_the_report_is_self_contained_and_user_text_stays_text(odd, browser):
    page, table = odd
    show(browser, page, 1280)
    text = browser.text("body")
    assert browser.ask("document.title") == "Predicting ${x}"
    assert SCRIPT in text and "<b>day</b> (" in text
    assert not each(browser, "script, [href]", "1")
    assert set(each(browser, "img", "e.naturalWidth > 0 && e.src.slice(0, 5)")) == {"data:"}
    assert str(table.iloc[3, 1])[:8] not in page.read_text()


@needs_chromium
@pytest.mark.parametrize("width", [390, 768, 1280])
def test_nothing_scrolls_sideways_or_inside_and_plots_stay_legible(odd, trained, browser, width):
    for page in odd[0], trained / "reports/report.html":
        show(browser, page, width)
        room = browser.ask("document.documentElement.clientWidth")
        assert browser.ask("document.documentElement.scrollWidth") <= room
        assert max(each(browser, "td, img", "e.getBoundingClientRect().right")) <= room
        assert set(each(browser, "body :not(img)", "getComputedStyle(e).overflowY")) == {"visible"}
        points = 10 * np.array(each(browser, "img", "e.width / e.naturalWidth"))
        assert (points * 96 / 72).min() >= 10  # pixels


@needs_chromium
@pytest.mark.parametrize("paper", INCHES)
def test_every_cell_and_bar_is_printed(odd, trained, browser, paper):
    width, height = INCHES[paper]
    for page in odd[0], trained / "reports/report.html":
        show(browser, page, 1280)
        printed = browser.call("Page.printToPDF", paperWidth=width, paperHeight=height)
        sheets = pypdf.PdfReader(io.BytesIO(base64.b64decode(printed["data"]))).pages
        text = squeezed("".join(sheet.extract_text() for sheet in sheets))
        rows = each(browser, "tr, dl div", "e.textContent")
        assert len(rows) > 80 and not [row for row in rows if squeezed(row) not in text]
        # Backgrounds are not printed.
        assert "0px" not in each(browser, ".bar div", "getComputedStyle(e).borderTopWidth")


def test_the_answer_is_against_the_best_baseline_and_one_score_stands_everywhere(trained):
    metrics, answer = trained.json("reports/metrics.json"), trained.json("reports/answer.json")
    champion, page = answer["model"], (trained / "reports/report.html").read_text()
    scores = {name: row["roc_auc"] for name, row in metrics.items()}
    best = max((name for name in scores if not name.startswith("naim")), key=scores.get)
    as_collected, masked = answer["summary"]
    assert f"The best baseline, {best}, scores {scores[best]:.3f}." in as_collected
    difference = float(re.search(r"The difference is (\S+) \(95% interval", as_collected)[1])
    assert difference == pytest.approx(scores[champion] - scores[best], abs=6e-4)
    assert any("as collected" in each for each in answer["warnings"]) == (difference < 0)
    assert "50% of cells missing, hidden completely at random (MCAR)" in masked
    assert page.index(as_collected) < page.index("<img")
    assert re.search(rf"All 4<td[^>]*><td[^>]*>{scores[champion]:.3f}<", page)


def test_evaluating_in_a_project_shows_the_test_scores_and_knows_the_training_file(project):
    output = project.run("naim evaluate data/raw/patients.csv -o again")
    ((name, scores),) = project.json("again/metrics.json").items()
    tested = project.json("reports/metrics.json")[name]
    assert scores["development_roc_auc"] == pytest.approx(tested["roc_auc"], abs=1e-6)
    assert "the file that the model learned from" in output
    assert "own report" in project.run("naim evaluate data/raw/patients.csv -o reports", fails=True)


def test_a_rule_that_many_columns_break_gets_one_box(project):
    project.set({"validate.max_missing": 0.01})
    project.run("python -m stages.validate", fails=True)
    page = (project / "reports/validation.html").read_text()
    assert page.count('class="warning"') == 1 and "4 columns break the rule" in page
