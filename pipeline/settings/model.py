"""A model's settings: the arguments of `NAIMClassifier` and the keys of `models.<name>`."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

Auto = Literal["auto"]
Share = Annotated[float, Field(ge=0, le=1)]
PartialShare = Annotated[float, Field(ge=0, lt=1)]


@dataclass(kw_only=True, eq=False, repr=False)
class ModelSettings:
    """The defaults are the published network with a short training recipe.

    docs/settings.md describes each; `pipeline.model.sizing` gives `auto` its values.
    """

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    layers: PositiveInt = 6
    d_embedding: Annotated[int, Field(ge=2, le=256)] = 6
    heads: PositiveInt = 3
    d_feedforward: PositiveInt = 1000
    d_head: NonNegativeInt = 0
    numeric_bins: NonNegativeInt | Auto = 0
    members: PositiveInt | Auto = 1
    feature_bias: bool = True
    scaling: Literal["quantile", "minmax"] = "quantile"
    init: Literal["uniform", "xavier"] = "uniform"

    mask_probability: Share = 0.5
    reconstruction: NonNegativeFloat = 0.0
    distillation: PartialShare = 0.0
    dropout: PartialShare = 0.0
    head_dropout: PartialShare | Auto = 0.0
    l1: NonNegativeFloat = 0.0
    l2: NonNegativeFloat = 0.0
    weight_decay: NonNegativeFloat = 0.01
    max_embedding_norm: PositiveFloat | None = None
    class_weight: Literal["balanced"] | dict[Any, NonNegativeFloat] | None = None

    learning_rate: PositiveFloat = 3e-3
    schedule: Literal["one_cycle", "plateau"] = "one_cycle"
    plateau_epochs: PositiveInt = 25
    average_weights: bool = True
    batch_size: PositiveInt | Auto = "auto"
    max_epochs: PositiveInt | Auto = "auto"
    min_epochs: NonNegativeInt = 0
    patience: PositiveInt | None = 30
    monitor: Literal["log_loss", "roc_auc"] = "log_loss"
    validation_fraction: PartialShare | Auto = 0.15

    random_state: NonNegativeInt | None = 0
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    n_jobs: int | None = None


PLUS: dict[str, Any] = {
    "layers": 1,
    "d_embedding": 8,
    "heads": 2,
    "d_feedforward": 32,
    "d_head": 128,
    "numeric_bins": "auto",
    "members": "auto",
    "mask_probability": 0.8,
    "reconstruction": 2.5,
    "distillation": 0.6,
    "head_dropout": "auto",
    "weight_decay": 0.05,
    "learning_rate": 0.015,
    "validation_fraction": "auto",
}
