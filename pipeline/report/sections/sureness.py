"""Whether the champion's sets or intervals hold the truth as often as they should."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.report import plots
from pipeline.report.blocks import Block, Cell, Plot, Section, Table, Text
from pipeline.report.evidence import Evidence
from pipeline.report.wording import listed, number, percent
from pipeline.table.masks import AS_COLLECTED, Scenario
from pipeline.trial.coverage import Coverage, coverage

_LEVEL = 0.9
_FEWEST_ROWS = 20  # of an outcome, for its coverage to mean anything
_MOST_OUTCOMES = 6  # in the table

Results = Mapping[Scenario, Coverage]


def sections(evidence: Evidence) -> Iterator[Section]:
    if not all(fold.model.choices.calibration for fold in evidence.tested):
        return
    title, own = (
        "How sure can it be of one case?",
        evidence.comparison.predictions[evidence.champion],
    )
    try:
        results = {
            scenario: coverage(evidence.dataset, evidence.tested, own, scenario, _LEVEL)
            for mechanism in evidence.comparison.mechanisms
            for scenario in evidence.comparison.reached(mechanism)
        }
    except InputError as error:
        yield Section(title, [Text(str(error))])
        return
    rows = results[AS_COLLECTED].rows
    judged = rows.index[rows >= _FEWEST_ROWS]
    if judged.empty:
        yield Section(title, [Text("The test rows are too few to tell.")])
        return
    blocks: list[Block] = [Text(_summary(evidence, results, judged), "answer")]
    if len(results) > 1:
        blocks += _plots(evidence, results, judged)
    blocks += [_table(evidence, results, judged), Text(_caveats(rows, judged), "aside")]
    yield Section(title, blocks)


def _summary(evidence: Evidence, results: Results, judged: pd.Index) -> str:
    whole = results[AS_COLLECTED]
    held, vagueness = _span(whole.covered[judged]), _vagueness(evidence, whole)
    if evidence.task.outcomes().are_chances:
        text = (
            f"At a level of {_LEVEL:.0%}, the set held the true outcome for {held} "
            f"of the rows, depending on the outcome. For {vagueness} the answer is “cannot tell”."
        )
    else:
        text = (
            f"At a level of {_LEVEL:.0%}, the interval held the true number for {held} of the "
            f"rows, and was {vagueness} wide on average."
        )
    if hidden := [each.covered[judged] for key, each in results.items() if key != AS_COLLECTED]:
        text += f" With cells hidden, coverage was {_span(pd.concat(hidden))}."
    return text


def _span(shares: pd.Series) -> str:
    return " to ".join(dict.fromkeys([percent(shares.min()), percent(shares.max())]))


def _vagueness(evidence: Evidence, result: Coverage) -> str:
    if evidence.task.outcomes().are_chances:
        return percent(result.vagueness)
    return number(result.vagueness, result.vagueness)


def _plots(evidence: Evidence, results: Results, judged: pd.Index) -> list[Plot]:
    comparison, outcomes = evidence.comparison, evidence.task.outcomes()

    def lines(measure: Callable[[Coverage], float]) -> dict[str, plots.Line]:
        each = {mechanism: comparison.reached(mechanism) for mechanism in comparison.mechanisms}
        return {
            mechanism.upper(): plots.Line(
                np.array([comparison.missing(scenario) for scenario in scenarios]),
                np.array([measure(results[scenario]) for scenario in scenarios]),
            )
            for mechanism, scenarios in each.items()
        }

    lowest = lines(lambda result: result.covered[judged].min())
    title = "Coverage of the least covered outcome" if len(judged) > 1 else "Coverage"
    name = outcomes.vagueness_name.capitalize()
    draw = plots.share_against_rate if outcomes.are_chances else plots.against_rate
    return [
        Plot("coverage", title, plots.share_against_rate(lowest, "Rows covered", _LEVEL)),
        Plot("vagueness", name, draw(lines(lambda result: result.vagueness), name)),
    ]


def _table(evidence: Evidence, results: Results, judged: pd.Index) -> Table:
    shown = judged if len(judged) <= _MOST_OUTCOMES else judged[:0]
    rows: list[list[Cell]] = []
    for scenario, result in results.items():
        kind = "As collected" if scenario == AS_COLLECTED else scenario.mechanism.upper()
        covered = list(map(percent, result.covered[shown])) or [_span(result.covered[judged])]
        name = f"{kind}, {percent(evidence.comparison.missing(scenario))} missing"
        rows.append([name, *covered, _vagueness(evidence, result)])
    header = [f"Covers {name}" for name in shown] or ["Covers each outcome"]
    return Table(["Rows", *header, evidence.task.outcomes().vagueness_name.capitalize()], rows)


def _caveats(rows: pd.Series, judged: pd.Index) -> str:
    fewest = int(rows[judged].min())
    noise = 2 * np.sqrt(_LEVEL * (1 - _LEVEL) / fewest)
    text = (
        f"With {fewest:,} test rows, chance alone moves a coverage by up to {noise * 100:.0f} "
        "points. The limits were set on training rows with cells hidden at random, so under MAR "
        "and MNAR nothing guarantees the level, and these figures are the only evidence."
    )
    if len(left_out := rows.index.difference(judged)):
        text += f" Too few test rows had {listed(list(left_out))} to tell."
    return text
