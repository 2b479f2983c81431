"""`naim app`, as a browser meets it."""

import http.client
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipeline import NAIMClassifier, NAIMRegressor, NAIMSurvival
from pipeline.app.case import Consultant
from pipeline.app.server import Credentials, make_app
from pipeline.model.storage import load_model
from pipeline.predictor.suggestions import list_options
from tests.app.browser import chromium
from tests.project.driver import Project, free_port, is_listening, wait_until
from tests.samples import features_and_labels, follow_up, stays

QUICK = {"layers": 1, "d_feedforward": 16, "max_epochs": 30, "validation_fraction": 0.3}
MARKUP = '<img src=x onerror="document.title=1">'
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


def consultant(model):
    return Consultant(model, 0.9, list_options(model.schema.features))


def details(model, form):
    client = make_app(consultant(model), Credentials("m", "1", "", []), 80).test_client()
    assert "not a medical device" in client.get("/").text
    return client.post("/answer", data=form).json


@pytest.fixture(scope="module")
def wide():
    """111 features, with markup for a name, a category and a class."""
    rows, labels = features_and_labels(600)
    rows = rows.replace("north", MARKUP).rename(columns={"ward": f"ward {MARKUP}"})
    labs = {f"lab_{i}": rows["pressure"].sample(frac=1, random_state=i).values for i in range(107)}
    rows = pd.concat([rows, pd.DataFrame(labs)], axis=1)
    return NAIMClassifier(**QUICK, positive="sick").fit(rows, labels.replace("well", MARKUP))


@pytest.fixture(scope="module")
def served(wide, tmp_path_factory):
    project, port = Project(tmp_path_factory.mktemp("app")), free_port()
    wide.save(project / "risk")
    with project.serving(f"naim app --model risk --no-browser --port {port} > log 2>&1", port):
        yield project, port


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@needs_chromium
def test_a_case_is_entered_by_keyboard(wide, served, browser):
    project, port = served
    browser.open(f"http://127.0.0.1:{port}/")
    assert "risk, version" in browser.text("footer") and "Its ROC AUC" in browser.text("footer")
    browser.type("\t\t\t\t83\t1350")  # past the skip link, the button and the search
    assert "far outside" in browser.text("#f1-doubt")
    browser.ask("document.activeElement.select()")
    browser.type("135\ty")
    known = {"age": 83, "pressure": 135, "smoker": "yes"}
    chances = wide.predict_proba([known], absent=wide.feature_names_in_)[0]
    risk = chances[list(wide.classes_).index("sick")]
    assert browser.text("#headline").startswith(f"{risk:.0%}") and not browser.text("#f1-doubt")
    assert browser.text("#pushes").startswith("age 83") and "+" in browser.text("#pushes tr")

    browser.ask("document.querySelector('button').focus()")
    browser.type("\n\tlab_10")
    assert "nothing is known" in browser.text(".crowd")
    assert browser.ask("document.querySelectorAll('.field:not([hidden])').length") == 8
    browser.ask("document.querySelector('#steps a').focus()")
    browser.type("\n")
    assert browser.ask("document.activeElement.labels[0].textContent") == "age"

    urls = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
    assert all(url.startswith((f"http://127.0.0.1:{port}/", "data:")) for url in urls)
    assert browser.seen("Log.entryAdded") == browser.seen("Runtime.exceptionThrown") == []
    assert len((project / "log").read_text().splitlines()) == 1
    assert sorted(path.name for path in project.root.iterdir()) == ["log", "risk"]


@needs_chromium
def test_on_a_phone_the_answer_stays_in_sight_and_markup_stays_text(served, browser):
    browser.open(f"http://127.0.0.1:{served[1]}/", width=360, height=640)
    browser.ask("document.getElementById('f3').focus()")
    browser.type("<")
    assert browser.text("#pushes").count(MARKUP) == 2
    assert browser.ask("document.images.length") == 0
    assert browser.ask("document.documentElement.scrollWidth") == 360
    assert 0 < browser.ask("document.getElementById('headline').getBoundingClientRect().top") < 640


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Length": "2000000"}, 413),
    ],
)
def test_only_its_own_page_is_answered(served, headers, status):
    wait_until(lambda: is_listening(served[1]))
    connection = http.client.HTTPConnection("127.0.0.1", served[1])
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST", "/answer", "f0=50", form | headers)
    response = connection.getresponse()
    assert (response.status, response.headers["Cache-Control"]) == (status, "no-store")
    connection.close()


def test_pushes_add_up_and_are_about_the_positive_class_even_when_it_is_unlikely(wide):
    form = {"f0": "22", "f1": "100"} | {f"f{i}": "120" for i in range(4, 20)}
    case = consultant(wide.model_).consider(form)
    assert case.outcome.endswith("sick") and case.value < 0.5 and case.pushes[0].change < 0
    assert case.start + sum(push.change for push in case.pushes) == pytest.approx(case.value)


def test_a_value_that_cannot_be_read_is_left_out_aloud(wide):
    mistyped, without = (details(wide.model_, {"f0": age, "f1": "140"}) for age in ("7o", " "))
    assert mistyped["headline"] == without["headline"]
    assert "cannot be read as a number" in mistyped["doubts"]["f0"] and not without["doubts"]


def test_numbers_times_and_old_models_have_a_page_too():
    number = details(NAIMRegressor(**QUICK).fit(*stays()).model_, {"f0": "70"})
    assert "is the expected" in number["headline"] and "Probably between" in number["details"]
    time = details(NAIMSurvival(**QUICK).fit(*follow_up()).model_, {"f0": "70"})
    assert "by time" in time["headline"] and "would probably put it" in time["details"]
    old = details(load_model(Path(__file__).parents[1] / "data/format_1"), {})
    assert "chance of" in old["headline"] and "must be trained again" in old["details"]
