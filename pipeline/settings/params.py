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
from ruamel.yaml.error import YAMLError

from pipeline.errors import InputError, about
from pipeline.settings.checking import Section, checked
from pipeline.settings.data import Cell, Data
from pipeline.settings.model import PLUS, Auto, ModelSettings, PartialShare, Share
from pipeline.settings.rivals import parse_rival

Mechanism = Literal["mcar", "mcar_feature", "mcar_row", "mar", "mnar"]
MECHANISMS: tuple[Mechanism, ...] = get_args(Mechanism)
ThresholdMetric = Literal["auto", "none", "balanced_accuracy", "f1", "mcc", "accuracy"]


Rates = Annotated[list[PartialShare], Field(min_length=1, max_length=100)]
SortedRates = Annotated[Rates, AfterValidator(lambda rates: sorted(set(rates)))]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class Rule(Section):
    min: float | None = None
    max: float | None = None
    allowed: list[Cell] | None = None
    max_missing: Share | None = None


class Validate(Section):
    min_rows: NonNegativeInt = 20
    max_rows: PositiveInt | None = None
    max_missing: Share = 1.0
    labels: list[Cell] | None = None
    columns: dict[str, Rule] = {}


class Mask(Section):
    seed: NonNegativeInt = 0
    train_mechanism: Mechanism = "mcar"
    train_rate: PartialShare = 0.0
    test_mechanisms: Annotated[list[Mechanism], Field(min_length=1)] = ["mcar", "mar", "mnar"]
    test_rates: SortedRates = [0, 0.05, 0.1, 0.25, 0.5, 0.75]
    draws: Annotated[int, Field(ge=1, le=100)] | Auto = "auto"


class Split(Section):
    seed: NonNegativeInt = 0
    validation: Annotated[float, Field(gt=0, lt=1)] = 0.15
    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    group: str | None = None
    time: str | None = None
    folds: Annotated[int, Field(ge=1, le=100)] | Auto = "auto"
    test_where: dict[str, list[Cell]] | None = None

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


class Decision(Section):
    metric: ThresholdMetric = "auto"


class Baselines(Section):
    seed: NonNegativeInt = 0
    models: list[str] = ["boosting", "masked_boosting", "mean_logistic"]

    @field_validator("models")
    @classmethod
    def _are_rivals(cls, names: list[str]) -> list[str]:
        for name in names:
            parse_rival(name)
        return list(dict.fromkeys(names))


class Evaluate(Section):
    seed: NonNegativeInt = 0
    bootstrap: PositiveInt = 500


class Tracking(Section):
    experiment: Annotated[str, Field(min_length=1)] = "naim"
    registered_model: Name = "naim"


class CustomRival(Section):
    """Any scikit-learn classifier, by import path."""

    estimator: str
    settings: dict[str, Any] = {}
    impute: Literal["mean", "knn", "mice"] | None = None
    masked: bool = False


class Study(Section):
    seed: NonNegativeInt = 0
    folds: Annotated[int, Field(ge=2)] = 5
    mechanisms: Annotated[list[Mechanism], Field(min_length=1)] = ["mcar"]
    train_rates: SortedRates = [0, 0.05, 0.1, 0.25, 0.5, 0.75]
    test_rates: SortedRates | None = None
    models: list[Name] | None = None
    rivals: list[str] = ["boosting", "masked_boosting", "mean_logistic"]
    custom: dict[Name, CustomRival] = {}
    datasets: dict[Name, Data] = {}
    workers: PositiveInt | None = None
    scheduler: str | None = None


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
            if name in self.baselines.models:
                raise ValueError(f"models.{name} has the name of a baseline; rename it")
        return self


def _with_preset(name: str, entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    own = {key: value for key, value in entry.items() if key != "preset"}
    preset = entry.get("preset", "plus" if name == "naim_plus" else "naim")
    if preset not in ("naim", "plus"):
        raise ValueError(f"{name}.preset must be naim or plus, not {preset!r}")
    return {**PLUS, **own} if preset == "plus" else own


def load_params(path: Path = Path("params.yaml")) -> Params:
    if not path.is_file():
        raise InputError(f"There is no {path} here. Go to a project, or make one: naim init")
    with about(path):
        try:
            # YAML 1.2, as DVC reads it: 1e-3 is a number and `no` is text.
            return checked(Params, YAML(typ="safe").load(path))
        except YAMLError as error:
            raise InputError(f"not valid YAML: {error}") from None


def check_model_settings(settings: ModelSettings) -> ModelSettings:
    """A checked, plain copy of the settings."""
    values = {
        field.name: getattr(settings, field.name) for field in dataclasses.fields(ModelSettings)
    }
    plain = checked(ModelSettings, values)
    if plain.d_embedding % plain.heads:
        raise InputError(f"heads ({plain.heads}) must divide d_embedding ({plain.d_embedding}).")
    if plain.n_jobs == 0:
        raise InputError("n_jobs must not be 0. Leave it unset to use all cores.")
    return plain
