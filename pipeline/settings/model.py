"""A model's settings: the arguments of `NAIMClassifier` and the keys of `models.<name>`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

Auto = Literal["auto"]
Share = Annotated[float, Field(ge=0, le=1)]
RecipeName = Literal["calm", "steady", "sharp", "fine"]
PartialShare = Annotated[float, Field(ge=0, lt=1)]


def _about(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"description": meaning})


@dataclass(kw_only=True, eq=False, repr=False)
class ModelSettings:
    """The defaults are the published network with a short training recipe.

    params.yaml and the docs' table come from here. `pipeline.model.sizing` gives `auto` its values.
    """

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    layers: NonNegativeInt = _about(6, "encoder layers; 0: no attention")
    d_embedding: Annotated[int, Field(ge=2, le=256)] | Auto = _about(6, "numbers in a token")
    heads: PositiveInt = _about(3, "attention heads; must divide d_embedding")
    d_feedforward: PositiveInt = _about(1000, "hidden units in each feed-forward")
    d_head: NonNegativeInt = _about(0, "units in each hidden layer of the head; 0: none")
    head_layers: PositiveInt = _about(1, "hidden layers in the head")
    numeric_bins: NonNegativeInt | Auto = _about(
        0, "pieces of each numeric feature's curve; 0: none"
    )
    members: PositiveInt | Auto = _about(1, "networks whose answers are averaged, in each recipe")
    recipes: Annotated[list[RecipeName], Field(min_length=1)] | Auto | None = _about(
        None, "cross-fit and weigh these: calm, steady, sharp, fine; null: one plain fit"
    )
    read_blanks: bool = _about(False, "tell a blank cell from one that is absent on purpose")
    feature_bias: bool = _about(True, "a learned vector for each feature")
    scaling: Literal["quantile", "minmax"] = _about(
        "quantile", "quantile (normal scores) or minmax"
    )
    init: Literal["uniform", "xavier"] = _about(
        "uniform", "first weights: uniform or xavier (normal)"
    )

    mask_probability: Share = _about(0.5, "chance that a training row has values hidden")
    reconstruction: NonNegativeFloat = _about(0.0, "weight of a loss for guessing hidden values")
    distillation: PartialShare | Auto = _about(
        0.0, "share of the target that is its own view of the whole row"
    )
    noise: NonNegativeFloat | Auto = _about(
        0.0, "added to numbers in training, in standard deviations"
    )
    dropout: PartialShare = _about(0.0, "on each sublayer's output; with no layers, on the tokens")
    head_dropout: PartialShare | Auto = _about(0.0, "in the head's hidden layers")
    l1: NonNegativeFloat = _about(0.0, "penalty on the sum of absolute weights")
    l2: NonNegativeFloat = _about(0.0, "penalty on the sum of squared weights")
    weight_decay: NonNegativeFloat = _about(0.01, "AdamW's decay")
    max_embedding_norm: PositiveFloat | None = _about(None, "cap on each embedding row's length")
    class_weight: Literal["balanced"] | dict[Any, NonNegativeFloat] | None = _about(
        None, "balanced, or {label: weight}; skews the probabilities"
    )

    optimizer: Literal["adam", "muon"] = _about(
        "adam", "adam, or muon for the head's hidden layers"
    )
    learning_rate: PositiveFloat = _about(3e-3, "the peak of the schedule")
    schedule: Literal["one_cycle", "plateau"] = _about("one_cycle", "one_cycle or plateau")
    plateau_epochs: PositiveInt = _about(25, "plateau: epochs without gain before a tenfold cut")
    average_weights: bool = _about(True, "predict with a moving average of the weights")
    batch_size: PositiveInt | Auto = _about("auto", "rows in a step")
    max_epochs: PositiveInt | Auto = _about("auto", "most passes over the rows")
    min_epochs: NonNegativeInt = _about(0, "warm-up: no stopping or slowing before this epoch")
    patience: PositiveInt | Auto | None = _about(
        30, "epochs without gain before stopping; null: never"
    )
    monitor: Literal["log_loss", "roc_auc"] = _about(
        "log_loss", "stop by log_loss (whole and masked rows), or roc_auc: the task's main score"
    )
    validation_fraction: PartialShare | Auto = _about(
        0.15, "left out by each member of a recipe; without recipes, held out by Python's fit"
    )

    random_state: NonNegativeInt | None = _about(0, "one seed gives the same bytes on one machine")
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = _about(
        "auto", "cpu or cuda; auto is the CPU"
    )
    n_jobs: int | None = _about(None, "threads; null: all cores")


PLUS: dict[str, Any] = {
    "layers": 0,
    "d_embedding": "auto",
    "heads": 2,
    "d_feedforward": 32,
    "d_head": 64,
    "head_layers": 2,
    "numeric_bins": "auto",
    "members": "auto",
    "recipes": "auto",
    "read_blanks": True,
    "mask_probability": 0.9,
    "reconstruction": 3.0,
    "distillation": "auto",
    "noise": "auto",
    "head_dropout": "auto",
    "weight_decay": 0.15,
    "optimizer": "muon",
    "learning_rate": 0.015,
    "patience": "auto",
    "validation_fraction": "auto",
}


def plus_with(own: Mapping[str, Any]) -> dict[str, Any]:
    """The `plus` preset under a user's settings. To size the encoder is to ask for one."""
    encoder = {"layers": 1} if own.keys() & {"heads", "d_feedforward"} else {}
    return {**PLUS, **encoder, **own}
