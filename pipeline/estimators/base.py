"""What the estimators of all tasks share."""

import dataclasses
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from pipeline.errors import InputError, UnusualValuesWarning
from pipeline.estimators.frames import as_frame, has_names, with_names
from pipeline.files.layout import checked_names
from pipeline.model.learner import NAIMLearner
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.storage import load_model, save_model
from pipeline.predictor.drift import Drift, unusual_cells
from pipeline.predictor.learner import Lesson
from pipeline.predictor.suggestions import Costs, Panels, Suggestions, list_options
from pipeline.settings.checking import checked
from pipeline.settings.data import Column
from pipeline.settings.model import ModelSettings, plus_with
from pipeline.settings.params import Decision, Evaluate, Mask, check_model_settings
from pipeline.table.inference import infer_schema
from pipeline.table.keys import scoring_keys
from pipeline.table.notes import reading_notes
from pipeline.table.people import find_group
from pipeline.table.schema import Features, Schema
from pipeline.table.splits import Keys, draw_lots
from pipeline.table.subgroups import find_subgroups
from pipeline.task.base import Task
from pipeline.task.dataset import Dataset, Labelled

if TYPE_CHECKING:
    from pipeline.report.new_rows import Evaluation


@dataclass(kw_only=True, eq=False, repr=False)
class NAIMEstimator(BaseEstimator, ModelSettings, ABC):
    """`columns` overrides inferred types as `data.columns` does, and `verbose` shows progress."""

    columns: Mapping[Any, Any] | None = None
    verbose: bool = False

    task_type: ClassVar[type[Task]]

    @classmethod
    def plus(cls, **overrides: Any) -> Self:
        """The most accurate configuration."""
        return cls(**plus_with(overrides))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Rows with one value of `groups` stay together wherever rows are held out.

        Without `groups`, those with one value of a repeating identifier do.
        """
        settings = check_model_settings(self)
        if (X_val is None) != (y_val is None):
            raise InputError("Give both X_val and y_val, or neither.")
        frame = as_frame(X, fitting=True)
        named = has_names(frame)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        task, targets = self._read_targets(y)
        weights = _check_sample_weight(sample_weight, frame, ensure_non_negative=True)
        check_consistent_length(frame, targets, groups)
        frame = frame.set_axis(checked_names(frame.columns), axis=1)
        schema, keys = self._read_columns(frame, named, groups)

        seed = int(np.random.default_rng(self.random_state).integers(2**62))
        rows = Labelled(
            schema.parse(frame), targets, weights, draw_lots(task.strata(targets), keys, seed)
        )
        if not weights.all():
            rows = rows.rows(np.flatnonzero(weights))
        validation = None
        if X_val is not None:
            known = self._more_targets(y_val, task)
            check_consistent_length(X_val, known)
            validation = Labelled(schema.parse(self._named(X_val, schema, named)), known)
        lesson = Lesson(
            schema, task, rows, self._decision(), validation=validation, verbose=self.verbose
        )
        model = cast(NAIMPredictor, NAIMLearner(settings).fit(lesson).predictor)
        return self._adopt(dataclasses.replace(model, named_columns=named))

    def predict(self, X: Any, *, absent: Collection[str] = ()) -> np.ndarray:
        """`absent` names features that X lacks on purpose."""
        answers = self._answers(X, absent)
        return self.model_.task.columns(answers, self.model_.choices.threshold)["prediction"]

    def explain(
        self, X: Any, label: Any = None, *, orders: int = 32, absent: Collection[str] = ()
    ) -> pd.DataFrame:
        """Each cell's Shapley value: for the prediction or, of classes, for the probability of
        `label`, by default the predicted one.

        A row sums to that number less that of a row in which nothing was asked. Missing cells get
        0, except blanks that the model reads.
        """
        features = self._parse(X, absent)
        _, values = self._current().explain(features, label, orders)
        return self._by_cell(values, X)

    def suggest(
        self,
        X: Any,
        costs: Costs | None = None,
        *,
        panels: Panels | None = None,
        absent: Collection[str] = (),
    ) -> pd.DataFrame:
        """The worth of measuring each missing cell, divided by its cost; NaN for the other cells.

        `panels` names groups of features that one test fills, and their cells share its worth.
        `costs` are by feature or panel, and 1 where none is given.
        """
        worth = self._suggestions(X, costs, panels, absent).by_feature()
        return self._by_cell(worth, X)

    def rank_measurements(
        self,
        X: Any,
        costs: Costs | None = None,
        *,
        panels: Panels | None = None,
        absent: Collection[str] = (),
    ) -> pd.DataFrame:
        """What is worth measuring for each row, best first, and where it would probably put the
        prediction. A row for which nothing more is worth measuring has no line."""
        ranked = self._suggestions(X, costs, panels, absent).ranked()
        return ranked.set_axis(X.index[ranked.index]) if isinstance(X, pd.DataFrame) else ranked

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        subgroups: Sequence[str] = (),
        groups: Any = None,
        absent: Collection[str] = (),
    ) -> "Evaluation":
        """The report of `naim evaluate`, for rows that the model did not learn from.

        `subgroups` names columns of X to give scores by. Rows with one value of `groups` count as
        one unit in the intervals.
        """
        from pipeline.report.new_rows import evaluate_on  # matplotlib is slow to import

        features, model = self._parse(X, absent), self._current()
        targets = self._more_targets(y, model.task)
        check_consistent_length(features.values, targets, groups)
        cells = self._named(X, model.schema, model.named_columns)
        cells = cells.set_axis(checked_names(cells.columns), axis=1)
        if groups is not None:
            keys = Keys(_group_codes(groups), group_column="group")
        else:
            keys = scoring_keys(cells, model.schema)
        schema = model.schema.model_copy(update={"target": model.schema.target or _name_of(y)})
        dataset = Dataset(schema, model.task, features, targets, np.arange(len(targets)), keys)
        found = find_subgroups(cells, subgroups, schema, "subgroups")
        return evaluate_on(dataset, type(self).__name__, model, found, Mask(), Evaluate())

    def save(self, directory: str | os.PathLike[str]) -> None:
        check_is_fitted(self)
        save_model(self.model_, Path(directory))

    @classmethod
    def load(cls, directory: str | os.PathLike[str]) -> Self:
        model = load_model(Path(directory))
        if not isinstance(model.task, cls.task_type):
            raise InputError(
                f"The model in {directory} is for {model.task.name}, which {cls.__name__} is not."
            )
        columns = {
            name: column.model_dump(exclude_defaults=True)
            for name, column in model.schema.columns.items()
        }
        return cls(**dataclasses.asdict(model.settings), columns=columns)._adopt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @abstractmethod
    def _read_targets(self, y: Any) -> tuple[Task, np.ndarray]: ...

    def _more_targets(self, y: Any, task: Task) -> np.ndarray:
        """Further rows' targets, for a task that is known."""
        return self._read_targets(y)[1]

    def _decision(self) -> Decision:
        return Decision(metric="none")

    def _read_columns(self, frame: pd.DataFrame, named: bool, groups: Any) -> tuple[Schema, Keys]:
        """Work out the columns and the groups, and warn of every guess."""
        given = {str(name): column for name, column in (self.columns or {}).items()}
        declared = checked(dict[str, Column], given)
        schema = infer_schema(frame, declared, find_ids=named)
        notes = reading_notes(frame, schema)
        if inferred := {name: why for name, why in schema.left_out.items() if name not in declared}:
            notes.insert(0, f"Left out of the features: {inferred}. `columns` overrides this.")
        keys = Keys(groups=None if groups is None else _group_codes(groups))
        typed = [name for name, column in declared.items() if column.type]
        if groups is None and (group := find_group(frame, schema, declared=typed)):
            keys.groups = group.codes
            notes.append(group.note)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return schema, keys

    def _adopt(self, model: NAIMPredictor) -> Self:
        self.model_ = model
        self.history_, self.left_out_ = pd.DataFrame(model.history), model.schema.left_out
        self.n_features_in_ = len(model.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.named_columns:
            self.feature_names_in_ = np.array(list(model.schema.columns), object)
        return self

    def _by_cell(self, values: np.ndarray, X: Any) -> pd.DataFrame:
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(values, index, self.model_.schema.features)

    def _current(self) -> NAIMPredictor:
        """The model with today's `n_jobs`, which `set_params` may change after fitting."""
        if self.n_jobs == self.model_.settings.n_jobs:
            return self.model_
        settings = dataclasses.replace(self.model_.settings, n_jobs=self.n_jobs)
        return dataclasses.replace(self.model_, settings=settings)

    def _answers(self, X: Any, absent: Collection[str]) -> np.ndarray:
        features = self._parse(X, absent)
        return self._current().predict(features)

    def _plausible(self, X: Any, level: float, absent: Collection[str]) -> np.ndarray:
        features, model = self._parse(X, absent), self._current()
        values = model.encoding.encode(features)
        return model.plausible(values, model.answer(values), level)

    def _suggestions(
        self, X: Any, costs: Costs | None, panels: Panels | None, absent: Collection[str]
    ) -> Suggestions:
        features, model = self._parse(X, absent), self._current()
        options = list_options(model.schema.features, costs, panels)
        return model.suggest(model.encoding.encode(features), options)

    def _parse(self, X: Any, absent: Collection[str]) -> Features:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        schema = self.model_.schema
        features = schema.parse(self._named(X, schema, self.model_.named_columns), absent)
        if unusual_cells(self.model_, features).any():
            (drift := Drift(self.model_)).count(features)
            warnings.warn("; ".join(drift.warnings()), UnusualValuesWarning, stacklevel=4)
        return features

    def _named(self, X: Any, schema: Schema, by_name: bool) -> pd.DataFrame:
        return with_names(X, schema, by_name, type(self).__name__)


def _group_codes(groups: Any) -> np.ndarray:
    """A row without a group gets one of its own."""
    codes = pd.factorize(np.asarray(groups, object).ravel())[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _name_of(y: Any) -> str | None:
    return str(y.name) if isinstance(y, pd.Series) and y.name is not None else None
