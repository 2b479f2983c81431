"""params.yaml as typed, checked objects. An unknown key is an error."""

import dataclasses
import importlib.util
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pipeline.errors import InputError, about, suggestion
from pipeline.settings import PLUS, ModelSettings, PartialShare, Share

ColumnType = Literal["numeric", "categorical", "date", "id", "ignore"]
Mechanism = Literal["mcar", "mcar_feature", "mcar_row", "mar", "mnar"]
MECHANISMS: tuple[Mechanism, ...] = get_args(Mechanism)
ThresholdMetric = Literal["auto", "none", "balanced_accuracy", "f1", "mcc", "accuracy"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]
Rates = Annotated[list[PartialShare], Field(min_length=1, max_length=100)]
SortedRates = Annotated[Rates, AfterValidator(lambda rates: sorted(set(rates)))]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
Cell = str | bool | int | float
T = TypeVar("T")
_OPTIONAL_LEARNERS = ("lightgbm", "xgboost", "catboost")
_LEARNERS_WITHOUT_GAPS = ("adaboost", "svm", "mlp", "logistic")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Column(Section):
    """How one column is read. In params.yaml, a bare type stands for `{type: ...}`."""

    type: ColumnType | None = None
    cells: Literal["text"] | None = None
    missing: list[str] = []
    keep: list[str] = []
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value


class FileOptions(Section):
    """How a file is read. What is left unset is worked out from the file."""

    names: list[str] | None = None
    header: bool | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False


class Data(FileOptions):
    path: str
    target: str
    positive: Cell | None = None
    missing: list[str] = []
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    columns: dict[str, Column] = {}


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


class Split(Section):
    seed: NonNegativeInt = 0
    validation: Annotated[float, Field(gt=0, lt=1)] = 0.15
    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    group: str | None = None
    time: str | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must leave rows to train on")
        if self.group and self.time:
            raise ValueError("name either group or time, not both")
        return self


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


def parse_rival(name: str) -> tuple[str, str | None, bool]:
    """The learner, imputer and masking that a rival's name stands for."""
    masked, impute, learner = re.findall(r"(masked_)?(?:(mean|knn|mice)_)?(.*)", name)[0]
    if learner not in (
        known := (*_OPTIONAL_LEARNERS, "boosting", "forest", "tree", *_LEARNERS_WITHOUT_GAPS)
    ):
        raise InputError(
            f"there is no rival {name!r}.{suggestion(learner, known)} Names are "
            f"[masked_][mean_|knn_|mice_] and one of: {', '.join(known)}."
        )
    if learner in _LEARNERS_WITHOUT_GAPS and not impute:
        raise InputError(f"{name!r} cannot take gaps. Name an imputer, as in mean_{learner}.")
    if learner in _OPTIONAL_LEARNERS and not importlib.util.find_spec(learner):
        raise InputError(f"{name!r} needs {learner}: install the `trees` extra.")
    return learner, impute or None, bool(masked)


def checked(kind: type[T], value: Any) -> T:
    """`value` as a `kind`, or an error that names each bad setting."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        problems = dict(map(_describe, reversed(error.errors())))
        lines = [f"{key}: {text}".lstrip(": ") for key, text in reversed(problems.items())]
        raise InputError("\n  ".join(lines)) from None


def _describe(problem: Any) -> tuple[str, str]:
    # Pydantic adds the branch of a union to the location, as in `batch_size.constrained-int`.
    parts = [str(part) for part in problem["loc"]]
    key = ".".join(
        part for part in parts if not part.startswith(("constrained-", "literal[", "dict["))
    )
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return key, "no such setting." + suggestion(parts[-1], _setting_names())
    if problem["type"] == "value_error":
        return key, str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return key, "this setting is required."
    return key, f"{problem['msg']}, not {problem['input']!r}."


def _setting_names() -> list[str]:
    sections: list[type[Section]] = [*Section.__subclasses__(), Data]
    names = [field.alias or name for kind in sections for name, field in kind.model_fields.items()]
    return names + [field.name for field in dataclasses.fields(ModelSettings)]
