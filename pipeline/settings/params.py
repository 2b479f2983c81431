"""params.yaml as typed, checked objects. An unknown key is an error."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from pipeline.errors import InputError, about
from pipeline.settings.checking import Section, checked, setting
from pipeline.settings.data import Cell, Data
from pipeline.settings.model import Auto, ModelSettings, PartialShare, Share, plus_with
from pipeline.settings.rivals import parse_rival

Mechanism = Literal["mcar", "mcar_feature", "mcar_row", "mar", "mnar"]
MECHANISMS: tuple[Mechanism, ...] = get_args(Mechanism)
ThresholdMetric = Literal["auto", "none", "balanced_accuracy", "f1", "mcc", "accuracy"]


Count = Annotated[int, Field(ge=1, le=100)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
DEFAULT = "default"  # for a model setting: what the preset has, in this release and later ones
Rates = Annotated[list[PartialShare], Field(min_length=1, max_length=100)]
SortedRates = Annotated[Rates, AfterValidator(lambda rates: sorted(set(rates)))]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class Rule(Section):
    min: float | None = None
    max: float | None = None
    allowed: list[Cell] | None = None
    max_missing: Share | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) must not be over max ({self.max:g})")
        return self


class Validate(Section):
    min_rows: NonNegativeInt = setting(20, "fewest labelled rows")
    max_rows: PositiveInt | None = setting(None, "most labelled rows")
    max_missing: Share = setting(1.0, "largest share of missing cells in any feature")
    labels: list[Cell] | None = setting(None, "the allowed labels, as a list")
    columns: dict[str, Rule] = setting(
        {}, "as in age: {min: 0, max: 120, max_missing: 0.1}, sex: {allowed: [f, m]}"
    )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.max_rows is not None and self.max_rows < self.min_rows:
            raise ValueError(f"max_rows must not be under min_rows, which is {self.min_rows}")
        return self


class Mask(Section):
    seed: NonNegativeInt = setting(0, "the same seed hides the same cells")
    train_mechanism: Mechanism = setting("mcar", "mcar, mcar_feature, mcar_row, mar or mnar")
    train_rate: PartialShare = setting(
        0.0, "share of training cells missing, natural gaps included"
    )
    test_mechanisms: Annotated[list[Mechanism], Field(min_length=1)] = setting(
        ["mcar", "mar", "mnar"], "the first is the headline"
    )
    test_rates: SortedRates = setting(
        [0, 0.05, 0.1, 0.25, 0.5, 0.75], "shares of test cells missing"
    )
    draws: Count | Auto = setting("auto", "of the test masks; auto: more for fewer rows")


class Split(Section):
    seed: NonNegativeInt = setting(0, "the same seed gives the same split")
    validation: OpenShare = setting(0.15, "share of rows held out by models that stop on one part")
    test: OpenShare = setting(0.2, "in one split, the share of rows that are only ever scored")
    group: str | Literal[False] | None = setting(
        None, "a column whose rows stay on one side; null: any id that repeats"
    )
    time: str | None = setting(None, "a column of times: train on the past, test on the future")
    folds: Count | Auto = setting("auto", "1: one split; auto: folds, unless the table is large")
    test_where: dict[str, list[Cell]] | None = setting(
        None, "name the test rows, as in {hospital: B}"
    )

    @field_validator("test_where", mode="before")
    @classmethod
    def _as_lists(cls, given: Any) -> Any:
        if isinstance(given, str) and "=" in given:
            name, _, value = given.partition("=")
            given = {name.strip(): value.strip()}
        if not isinstance(given, dict):
            return given
        return {name: v if isinstance(v, list) else [v] for name, v in given.items()}

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must leave rows to train on")
        return self

    @property
    def validation_share(self) -> float:
        """Of the rows that are not test rows."""
        return self.validation / (1 - self.test)


class Sensitivity(Section):
    sensitivity: OpenShare


class Decision(Section):
    metric: ThresholdMetric = setting(
        "auto", "what a threshold is for: balanced_accuracy, f1, mcc, accuracy or none"
    )
    threshold: OpenShare | Sensitivity | None = setting(
        None, "in its place: a risk, as in 0.2, or {sensitivity: 0.9}"
    )

    @property
    def needs_rows(self) -> bool:
        """Whether the threshold is chosen on held-out rows."""
        if self.threshold is None:
            return self.metric != "none"
        return isinstance(self.threshold, Sensitivity)

    @property
    def purpose(self) -> str:
        if isinstance(self.threshold, Sensitivity):
            return f"chosen on validation rows for a sensitivity of {self.threshold.sensitivity:g}"
        if self.threshold is not None:
            return "as decision.threshold states"
        metric = "balanced_accuracy" if self.metric == "auto" else self.metric
        return f"chosen on validation rows for {metric.replace('_', ' ')}"


def _are_rivals(names: list[str]) -> list[str]:
    for name in names:
        parse_rival(name)
    return list(dict.fromkeys(names))


class Baselines(Section):
    seed: NonNegativeInt = setting(0, "for the learners and their masks")
    models: Annotated[list[str], AfterValidator(_are_rivals)] | Auto = setting(
        "auto", "rivals, as in [catboost, mice_forest]; auto: the task's own"
    )


class Evaluate(Section):
    seed: NonNegativeInt = setting(0, "for resampling")
    bootstrap: PositiveInt = setting(500, "resamples, for the intervals that need them")
    subgroups: list[str] = setting([], "columns to give scores by, as in [sex, age]")


class Tracking(Section):
    experiment: Annotated[str, Field(min_length=1)] = setting("naim", "MLflow experiment")
    registered_model: Name = setting("naim", "MLflow model that carries the alias champion")


class CustomRival(Section):
    """Any scikit-learn estimator, by import path."""

    estimator: str
    settings: dict[str, Any] = {}
    impute: Literal["mean", "knn", "mice"] | None = None
    masked: bool = False


class Study(Section):
    seed: NonNegativeInt = setting(
        0, "for the rivals; folds and masks use split.seed and mask.seed"
    )
    folds: Annotated[int, Field(ge=2)] = setting(5, "cross-validation folds of `naim study`")
    mechanisms: Annotated[list[Mechanism], Field(min_length=1)] = setting(
        ["mcar"], "each is used in training and test alike"
    )
    train_rates: SortedRates = setting(
        [0, 0.05, 0.1, 0.25, 0.5, 0.75], "shares of training cells missing"
    )
    test_rates: SortedRates | None = setting(None, "null: mask.test_rates")
    models: list[Name] | None = setting(None, "entries of models; null: all")
    rivals: list[str] | Auto = setting("auto", "as baselines.models")
    custom: dict[Name, CustomRival] = setting(
        {}, "as in extra: {estimator: sklearn.ensemble.ExtraTreesClassifier}"
    )
    datasets: dict[Name, Data] = setting(
        {}, "name: {path: ..., target: ...}; empty: the table under data"
    )
    workers: PositiveInt | None = setting(
        None, "local processes, also for folds and tuning; null: one a core"
    )
    scheduler: str | None = setting(
        None, "a Dask scheduler in their place, as in tcp://127.0.0.1:8786"
    )


class Params(Section):
    data: Data
    rules: Validate = Field(default_factory=Validate, alias="validate")
    mask: Mask = Field(default_factory=Mask)
    split: Split = Field(default_factory=Split)
    models: Annotated[dict[Name, ModelSettings], Field(min_length=1)]
    decision: Decision = Field(default_factory=Decision)
    baselines: Baselines = Field(default_factory=Baselines)
    evaluate: Evaluate = Field(default_factory=Evaluate)
    tracking: Tracking = Field(default_factory=Tracking)
    study: Study = Field(default_factory=Study)

    @field_validator("models", mode="before")
    @classmethod
    def _apply_presets(cls, models: Any) -> Any:
        if not isinstance(models, dict):
            return models
        return {name: _with_preset(name, entry or {}) for name, entry in models.items()}

    @model_validator(mode="after")
    def _models_are_possible(self) -> Self:
        for name, settings in self.models.items():
            with about(f"models.{name}"):
                check_model_settings(settings)
            if self.baselines.models != "auto" and name in self.baselines.models:
                raise ValueError(f"models.{name} has the name of a baseline; rename it")
        return self


def preset_of(name: str, entry: dict[str, Any]) -> Any:
    return entry.get("preset", "plus" if name == "naim_plus" else "naim")


def _with_preset(name: str, entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    known = {field.name for field in dataclasses.fields(ModelSettings)}
    unset = {"preset"} | {key for key in known if entry.get(key) == DEFAULT}
    own = {key: value for key, value in entry.items() if key not in unset}
    preset = preset_of(name, entry)
    if preset not in ("naim", "plus"):
        raise ValueError(f"{name}.preset must be naim or plus, not {preset!r}")
    return plus_with(own) if preset == "plus" else own


class _DatesAsText(SafeConstructor):
    """An unquoted 2024-01-31 is a cell like any other, for its column to read."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def load_params(path: Path = Path("params.yaml")) -> Params:
    if not path.is_file():
        raise InputError(f"There is no {path} here. Go to a project, or make one: naim init")
    with about(path):
        try:
            yaml = YAML(typ="safe")  # 1.2, as DVC reads it: 1e-3 is a number and `no` is text
            yaml.Constructor = _DatesAsText
            return checked(Params, yaml.load(path))
        except YAMLError as error:
            raise InputError(f"not valid YAML: {error}") from None


def check_model_settings(settings: ModelSettings) -> ModelSettings:
    """A checked, plain copy of the settings."""
    values = {
        field.name: getattr(settings, field.name) for field in dataclasses.fields(ModelSettings)
    }
    plain = checked(ModelSettings, values)
    if plain.layers and plain.d_embedding != "auto" and plain.d_embedding % plain.heads:
        raise InputError(f"heads ({plain.heads}) must divide d_embedding ({plain.d_embedding}).")
    if plain.n_jobs == 0:
        raise InputError("n_jobs must not be 0. Leave it unset to use all cores.")
    return plain
