"""The user's rules as a Great Expectations suite. No bound is learned from the table it checks."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")

import great_expectations as gx
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig

from pipeline.errors import InputError, about
from pipeline.settings.data import Cell, Column
from pipeline.settings.params import Rule, Validate
from pipeline.table.cells import BadCells, exact_key, match_categories, to_categories
from pipeline.table.dates import to_dates
from pipeline.table.numbers import to_numbers
from pipeline.table.schema import find_column
from pipeline.task.dataset import Dataset


@dataclass
class Check:
    setting: str
    rule: str
    expectation: Any
    column: str | None = None
    problem: str | None = None  # set if it fails


def run_checks(
    dataset: Dataset, cells: pd.DataFrame, rules: Validate
) -> tuple[list[Check], dict[str, Any]]:
    """Every check with its outcome, and the suite as JSON."""
    checks = _checks(dataset, rules)
    used = dict.fromkeys([str(dataset.schema.target), *(c.column for c in checks if c.column)])
    frame = pd.DataFrame({name: _column(dataset, cells, name) for name in used}, dataset.lines)
    for number, check in enumerate(checks):
        check.expectation.meta = {"check": number, "setting": check.setting}
    suite = gx.ExpectationSuite(name="naim", expectations=[check.expectation for check in checks])
    suite_json = suite.to_json_dict()  # before validating gives it random ids

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("table").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    for result in batch.validate(suite, result_format="SUMMARY").results:
        if not result.success and result.expectation_config:
            check = checks[(result.expectation_config.meta or {})["check"]]
            check.problem = _describe(check, result.result, frame.rename_axis(cells.index.name))
    return checks, suite_json


def _checks(dataset: Dataset, rules: Validate) -> list[Check]:
    schema, target = dataset.schema, str(dataset.schema.target)
    most = f" and at most {rules.max_rows:,}" if rules.max_rows else ""
    row_count = expect.ExpectTableRowCountToBeBetween(
        min_value=rules.min_rows, max_value=rules.max_rows
    )
    checks = [
        Check("validate.min_rows, max_rows", f"at least {rules.min_rows:,}{most} rows", row_count)
    ]
    if rules.labels is not None:
        checks += _column_checks("validate.labels", target, Rule(allowed=rules.labels), dataset)
    names = [*schema.columns, target]
    own = {
        find_column(name, names, "validate.columns"): rule for name, rule in rules.columns.items()
    }
    for name in names:
        rule = own.get(name, Rule())
        checks += _column_checks(f"validate.columns.{name}", name, rule, dataset)
        if name in schema.features and rule.max_missing is None and rules.max_missing < 1:
            checks += _column_checks(
                "validate.max_missing", name, Rule(max_missing=rules.max_missing), dataset
            )
    return checks


def _column_checks(setting: str, name: str, rule: Rule, dataset: Dataset) -> list[Check]:
    found: list[tuple[str, Any]] = []
    if rule.min is not None or rule.max is not None:
        if _how_read(dataset, name).type != "numeric":
            raise InputError(f"{setting} sets min or max, but the column is not numeric.")
        bounds = [
            f"{side} {bound:g}"
            for side, bound in (("at least", rule.min), ("at most", rule.max))
            if bound is not None
        ]
        between = expect.ExpectColumnValuesToBeBetween(
            column=name, min_value=rule.min, max_value=rule.max
        )
        found.append((" and ".join(bounds), between))
    if rule.allowed is not None:
        with about(setting):
            allowed = _allowed(rule.allowed, name, dataset)
        found.append(
            (
                f"one of {rule.allowed}",
                expect.ExpectColumnValuesToBeInSet(column=name, value_set=allowed),
            )
        )
    if rule.max_missing is not None:
        mostly = round(1 - rule.max_missing, 12)
        found.append(
            (
                f"at most {rule.max_missing:.0%} missing",
                expect.ExpectColumnValuesToNotBeNull(column=name, mostly=mostly),
            )
        )
    return [Check(setting, text, expectation, name) for text, expectation in found]


def _labels(dataset: Dataset) -> np.ndarray:
    return dataset.task.labels(dataset.targets)["label"]


def _how_read(dataset: Dataset, name: str) -> Column:
    if name != dataset.schema.target:
        return dataset.schema.columns[name]
    return Column(type="numeric" if _labels(dataset).dtype.kind == "f" else "categorical")


def _allowed(values: list[Cell], name: str, dataset: Dataset) -> list[Any]:
    """The values, read as the column's own cells are."""
    column = _how_read(dataset, name)
    if name == dataset.schema.target and column.type != "numeric":
        classes = list(map(exact_key, pd.unique(_labels(dataset)).tolist()))
        places = match_categories(list(map(exact_key, values)), classes)
        return [classes[place] for place in places if place >= 0] or list(map(str, values))
    cells = pd.Series(values, dtype=object, name=name)
    if column.type not in ("numeric", "date"):
        return to_categories(cells, column).keys
    numbers = (to_dates if column.type == "date" else to_numbers)(cells, column)
    return list(numbers[~np.isnan(numbers)].tolist())


def _column(dataset: Dataset, cells: pd.DataFrame, name: str) -> np.ndarray:
    """As float64 or text, the two dtypes on which expectations are dependable."""
    schema = dataset.schema
    if name == schema.target:
        if _how_read(dataset, name).type == "numeric":
            return _labels(dataset)
        codes, labels = pd.factorize(_labels(dataset))
        keys = list(map(exact_key, labels.tolist()))
    elif schema.columns[name].type in ("numeric", "date"):
        return dataset.features.values[:, schema.features.index(name)]
    else:
        codes, keys = to_categories(cells[name], schema.columns.get(name, Column()))
    return np.asarray(np.array([*keys, None], object)[codes])


def _describe(check: Check, result: dict[str, Any], frame: pd.DataFrame) -> str:
    way_out = f"Correct the data, or change {check.setting}."
    if check.column is None:
        return (
            f"the table has {len(frame):,} labelled rows, but the rule is: {check.rule}. {way_out}"
        )
    examples = frame[check.column].loc[result.get("partial_unexpected_index_list", [])[:3]]
    count = result.get("unexpected_count", 0)
    problem = f"breaks the rule `{check.rule}` in {count:,} of {len(frame):,} rows, such as"
    return str(BadCells(examples.astype(object).fillna(""), problem, way_out))
