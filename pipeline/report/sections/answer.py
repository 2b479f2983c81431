"""The answer in plain words: which model, tested how, how good, how sure, and against what."""

import math
from dataclasses import dataclass, field

import numpy as np

from pipeline.report.evidence import Evidence
from pipeline.report.sections import development
from pipeline.report.tasks.base import page_of
from pipeline.report.wording import (
    MECHANISMS,
    about_model,
    in_a_sentence,
    listed,
    percent,
    score_of,
    scored,
)
from pipeline.table.masks import AS_COLLECTED, Scenario
from pipeline.task.intervals import FEWEST_GROUPS


@dataclass
class Answer:
    paragraphs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)  # the paragraphs that a terminal gets too


def answer(evidence: Evidence) -> Answer:
    task, champion, comparison = evidence.task, evidence.champion, evidence.comparison
    metric, said = task.metrics[task.headline], Answer()
    score = score_of(task, evidence.scores, task.headline)
    result = (
        f"{champion} reaches {with_article(metric.title)} of {in_a_sentence(score)} on "
        f"{len(evidence.rows):,} test rows as collected."
    )
    before, said.warnings = development.in_words(evidence)
    against = _against_baselines(evidence, AS_COLLECTED, said)
    said.summary.append(" ".join([result, *before, against]).strip())
    mechanism = comparison.mechanisms[0]
    if (worst := comparison.reached(mechanism)[-1]) != AS_COLLECTED:
        then = score_of(task, comparison.score(champion, worst), task.headline)
        said.summary.append(
            f"With {percent(comparison.missing(worst))} of cells missing, hidden "
            f"{MECHANISMS[mechanism]}, it scores {in_a_sentence(then)}. "
            f"{_against_baselines(evidence, worst, said)}".strip()
        )
    said.paragraphs = [
        *said.summary,
        *page_of(evidence).in_use(),
        f"{champion} is {about_model(champion, evidence.models)}. {metric.title} is "
        f"{metric.meaning}. {evidence.how_tested}",
    ]
    if not score.interval:
        said.warnings.append(f"No honest interval exists: {why_no_interval(evidence)}.")
    said.warnings += [*_about_chance(evidence), *_about_leaks(evidence)]
    return said


def with_article(title: str) -> str:
    """
    >>> with_article("ROC AUC"), with_article("RMSE"), with_article("Concordance")
    ('a ROC AUC', 'an RMSE', 'a concordance')
    """
    return f"an {title}" if title == "RMSE" else f"a {title if title.isupper() else title.lower()}"


def why_no_interval(evidence: Evidence) -> str:
    groups, column = evidence.comparison.design.groups, evidence.dataset.keys.group_column
    if groups is not None and (count := len(np.unique(groups))) < FEWEST_GROUPS:
        return (
            f"the test rows hold {count} value(s) of {column}, and it takes {FEWEST_GROUPS} to "
            "tell how much a new one may differ"
        )
    return "the test rows, or the events among them, are too few"


def _against_baselines(evidence: Evidence, scenario: Scenario, said: Answer) -> str:
    """Against whichever baseline did best on the test rows, which is the hardest comparison."""
    task, comparison = evidence.task, evidence.comparison
    rival = comparison.best(evidence.baselines, scenario)
    if rival is None:
        return ""
    theirs, direction = comparison.score(rival, scenario), task.metrics[task.headline].direction
    difference, interval = comparison.difference(evidence.champion, rival, scenario)
    by = in_a_sentence(scored(difference, interval, theirs[task.headline], sign="+"))
    worst, best = sorted(direction * end for end in interval)
    if math.isnan(worst):
        verdict = "which these rows cannot tell from luck" if difference else "so they tie"
    elif worst > 0:
        verdict = f"so {evidence.champion} is better"
    elif best < 0:
        verdict = f"so {evidence.champion} is worse"
    else:
        verdict = "so neither is clearly better"
    if direction * difference < 0:
        when = f"with {percent(comparison.missing(scenario))} missing"
        sure = "" if best < 0 else ", though that may be luck"
        said.warnings.append(
            f"{evidence.champion} loses to the baseline {rival} "
            f"{'as collected' if scenario == AS_COLLECTED else when}{sure}."
        )
    return (
        f"The best baseline{'' if scenario == AS_COLLECTED else ' there'}, {rival}, scores "
        f"{score_of(task, theirs, task.headline).value}. The difference is {by}, {verdict}."
    )


def beats_chance(evidence: Evidence) -> bool:
    metric, chance = page_of(evidence).chance
    low = evidence.scores[f"{metric}_low"]
    return bool((evidence.scores[metric] if math.isnan(low) else low) > chance)


def _about_chance(evidence: Evidence) -> list[str]:
    metric, chance = page_of(evidence).chance
    if beats_chance(evidence) or math.isnan(evidence.scores[metric]):
        return []
    score = in_a_sentence(score_of(evidence.task, evidence.scores, metric))
    return [
        f"On these rows, {evidence.champion} is no better than chance: its "
        f"{evidence.task.metrics[metric].title} is {score}, and guessing scores {chance:g}."
    ]


def _about_leaks(evidence: Evidence) -> list[str]:
    doubt, found = "These scores may be too good to be true", []
    if leaks := list(evidence.profile["leaks"]):
        found.append(f"{doubt}. Likely leaks: {listed(leaks)}.")
    if joint := evidence.profile["joint_leak"]:
        found.append(f"{doubt}: {listed(joint['features'])} together give the label away.")
    return found
