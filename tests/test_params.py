import dataclasses
from pathlib import Path

import pytest

from pipeline.commands.scaffold import dvc_yaml, params_yaml
from pipeline.errors import InputError
from pipeline.settings.data import Data
from pipeline.settings.params import Params, Split, load_params

ROOT = Path(__file__).parents[1]
GENERATED = params_yaml(Data(path="t.csv", target="y"), Split(), {})


def load(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text, encoding="utf-8")
    return load_params(tmp_path / "params.yaml")


def test_the_checkouts_files_come_from_the_templates():
    def keys(text):
        return [line.partition(":")[0] for line in text.splitlines()]

    assert (ROOT / "dvc.yaml").read_text() == dvc_yaml(in_checkout=True), "run: make dvc.yaml"
    assert set(keys((ROOT / "params.yaml").read_text())) >= set(keys(GENERATED))


def test_the_template_shows_the_defaults(tmp_path):
    bare = Params(data={"path": "t.csv", "target": "y"}, models={"naim": {}, "naim_plus": {}})
    assert load(tmp_path, GENERATED).model_dump() == bare.model_dump()


def test_odd_names_stay_text(tmp_path):
    names = ["no", "1.5", "a: b #c", "null", 'é"\n', "${x}", "[", "\U0001f600"]
    text = params_yaml(
        Data(path="t.csv", target="007", names=names),
        Split(),
        dict.fromkeys(names, ("numeric", "")),
    )
    data = load(tmp_path, text).data
    assert (list(data.columns), data.names, data.target) == (names, names, "007")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "patience:",
            "patiense:",
            "models.naim.patiense: no such setting. Did you mean 'patience'",
        ),
        ("evaluate:", "evalute:", "evalute: no such setting"),
        ("train_rate: 0.0", "train_rate: 25", "mask.train_rate: .*less than 1"),
        ("batch_size: auto", "batch_size: -1", "models.naim.batch_size: .*greater than 0"),
        ("heads: 3", "heads: 4", "models.naim: heads"),
        ("[mcar, mar,", "[mcar, nmar,", "mask.test_mechanisms"),
        ("models: [boosting,", "models: [bosting,", "baselines.models.*'boosting'"),
        ("  target:", "  target: [", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, GENERATED.replace(old, new, 1))


def test_an_exponent_is_a_number(tmp_path):
    params = load(tmp_path, GENERATED.replace("l1: 0.0", "l1: 2e-4"))
    assert dataclasses.asdict(params.models["naim"])["l1"] == 0.0002
