import dataclasses
from pathlib import Path

import pytest

from pipeline.commands.scaffold import checkout_files, dvc_yaml, params_yaml
from pipeline.errors import InputError
from pipeline.paths import PROJECT_FORMAT
from pipeline.settings.data import Data
from pipeline.settings.params import Params, Split, load_params

ROOT = Path(__file__).parents[1]
GENERATED = params_yaml(Data(path="t.csv", target="y"), Split(), {}, "naim")


def load(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text, encoding="utf-8")
    return load_params(tmp_path / "params.yaml")


def test_the_checkouts_files_come_from_the_templates():
    for name, content in checkout_files(ROOT).items():
        assert (ROOT / name).read_text(encoding="utf-8") == content, "run: make generated"


def test_dvc_sees_the_project_format():
    assert int((ROOT / "pipeline/project_format").read_text()) == PROJECT_FORMAT


def test_a_new_projects_files_are_short():
    assert GENERATED.count("\n") <= 85 and dvc_yaml(in_checkout=False).count("\n") <= 110


def test_the_preset_decides_what_is_not_set(tmp_path):
    models = load(tmp_path, GENERATED.replace("preset: naim", "preset: plus")).models
    assert dataclasses.asdict(models["naim"]) == dataclasses.asdict(models["naim_plus"])


def test_the_template_shows_the_defaults(tmp_path):
    bare = Params(data={"path": "t.csv", "target": "y"}, models={"naim": {}, "naim_plus": {}})
    assert load(tmp_path, GENERATED).model_dump() == bare.model_dump()


def test_odd_names_stay_text(tmp_path):
    names = ["no", "1.5", "a: b #c", "null", 'é"\n', "${x}", "[", "\U0001f600"]
    text = params_yaml(
        Data(path="t.csv", target="007", names=names),
        Split(),
        dict.fromkeys(names, ("numeric", "")),
        "naim",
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
        ("batch_size: default", "batch_size: -1", "models.naim.batch_size: .*greater than 0"),
        ("heads: default", "heads: 4", "models.naim: heads"),
        ("[mcar, mar,", "[mcar, nmar,", "mask.test_mechanisms"),
        ("models: auto", "models: [bosting]", "baselines.models.*'boosting'"),
        ("  target:", "  target: [", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, GENERATED.replace(old, new, 1))


def test_an_exponent_is_a_number(tmp_path):
    params = load(tmp_path, GENERATED.replace("l1: default", "l1: 2e-4"))
    assert dataclasses.asdict(params.models["naim"])["l1"] == 0.0002
