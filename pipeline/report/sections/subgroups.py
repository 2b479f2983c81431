"""The champion's scores in parts of the test rows: sites, subgroups, and rows with more gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeline.report.blocks import Block, Cell, Heading, Section, Table, Text
from pipeline.report.evidence import Evidence
from pipeline.report.tasks.base import page_of
from pipeline.report.wording import score_of
from pipeline.task.intervals import FEWEST_GROUPS

_FEWEST_ROWS, _LEAST_EVIDENCE = 20, 5
_MOST_GROUPS = 30


def sections(evidence: Evidence) -> Iterator[Section]:
    blocks: list[Block] = []
    site = evidence.dataset.keys.group_column if evidence.folds_are_groups else None
    if site:
        folds = evidence.comparison.predictions[evidence.champion].folds
        blocks += _by(evidence, site, pd.Categorical(folds), by_row=True)
        text = f"Each {site} was tested by a model that learned from the others. Its intervals"
        blocks.append(Text(f"{text} are about more rows from there, not a new {site}.", "aside"))
    groups = evidence.comparison.design.groups
    are_few = groups is not None and len(np.unique(groups)) < FEWEST_GROUPS
    for column, subgroups in evidence.subgroups.items():
        if column != site:
            blocks += _by(evidence, column, subgroups[evidence.rows], are_few)
    gaps = np.isnan(evidence.dataset.features.values[evidence.rows]).sum(1)
    if np.ptp(gaps):
        blocks += _by(evidence, "the number of missing cells in the row", _bands(gaps), are_few)
    if blocks and are_few:
        same = f"the same values of {evidence.dataset.keys.group_column}"
        blocks.append(
            Text(f"The intervals in this section are about more rows of {same}.", "aside")
        )
    if blocks:
        yield Section(f"For whom {evidence.champion} works", blocks)


def _by(evidence: Evidence, column: str, groups: pd.Categorical, by_row: bool) -> list[Block]:
    task, comparison = evidence.task, evidence.comparison
    metrics, sizes = page_of(evidence).key_metrics(), np.bincount(groups.codes)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_GROUPS])
    rows: list[list[Cell]] = []
    for code in largest[sizes[largest] >= _FEWEST_ROWS]:
        members = groups.codes == code
        if task.evidence(comparison.targets[members]) >= _LEAST_EVIDENCE:
            scores = comparison.score_of_rows(evidence.champion, members, by_row)
            name = f"{groups.categories[code]} ({sizes[code]:,} rows)"
            rows.append([name, *(score_of(task, scores, metric) for metric in metrics)])
    blocks: list[Block] = [Heading(f"By {column}")]
    if rows:
        blocks.append(Table(["Group", *(task.metrics[m].title for m in metrics)], rows))
    if hidden := np.count_nonzero(sizes) - len(rows):
        text = (
            f"{hidden:,} group(s) are too small to report. One needs {_FEWEST_ROWS} rows, enough "
            f"of each outcome, and a place among the {_MOST_GROUPS} largest."
        )
        blocks.append(Text(text, "aside"))
    return blocks


def _bands(gaps: np.ndarray) -> pd.Categorical:
    """Up to five bands of about equal size. Complete rows have one of their own."""
    ends = np.unique([0, *np.quantile(gaps, np.arange(1, 5) / 5, method="lower")])
    ends = ends[ends < gaps.max()]
    names = [
        f"{start}" if start == end else f"{start} to {end}"
        for start, end in zip([0, *ends + 1], ends, strict=False)
    ]
    return pd.Categorical.from_codes(
        np.searchsorted(ends, gaps), [*names, f"{ends[-1] + 1} or more"]
    )
