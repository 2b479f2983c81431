"""The data, the methods as TRIPOD+AI asks for them, and what it takes to reproduce the result."""

from collections.abc import Iterator

import numpy as np

from pipeline import __version__
from pipeline.provenance import git_commit, uncommitted, versions
from pipeline.report import plots
from pipeline.report.blocks import Block, Facts, Included, Plot, Section, Text
from pipeline.report.evidence import Evidence
from pipeline.report.wording import about_model, listed, percent
from pipeline.settings.describing import as_yaml
from pipeline.settings.params import Params

_LEFT_TO_AUTHORS = (
    "The items are those of TRIPOD+AI that a tool can know. Yours to add: the intended use and "
    "users; where, when and how rows were collected; who was eligible; how the outcome and each "
    "feature were defined and timed; why this many rows; ethics, funding and patient involvement."
)


def sections(evidence: Evidence) -> Iterator[Section]:
    card = _about_data(evidence) | _about_model(evidence) | _about_testing(evidence)
    yield Section("Methods and model card", [Facts(card), Text(_LEFT_TO_AUTHORS, "aside")])
    yield Section("The data", [Included("data.html", evidence.profile)])
    if evidence.params and (curves := list(_learning_curves(evidence))):
        yield Section("Training", curves)
    yield Section("To reproduce this", [Facts(_provenance(evidence))])


def _about_data(evidence: Evidence) -> dict[str, str]:
    profile, dataset = evidence.profile, evidence.dataset
    kinds = [feature["type"] for feature in profile["features"]]
    gaps = np.isnan(dataset.features.values)
    outcome = f"{profile['target']}, in {profile['rows']:,} rows: {profile['targets']}."
    if len(evidence.rows) < profile["rows"]:
        outcome += (
            f" In the {len(evidence.rows):,} test rows: "
            f"{evidence.task.describe(evidence.comparison.targets)}."
        )
    exclusions = [note for note in profile["notes"] if "left out" in note.lower()]
    exclusions = exclusions or ["No row was left out."]
    if left_out := list(profile["left_out"]):
        exclusions.append(f"Columns that are no features: {listed(left_out)}.")
    counts = [f"{kinds.count(kind):,} {kind}" for kind in dict.fromkeys(kinds)]
    return {
        "Rows and outcome": outcome,
        "Exclusions": " ".join(exclusions),
        "Features": f"{listed(counts)}. None was selected by its link to the outcome.",
        "Missing cells": (
            f"{percent(profile['missing'])} of cells, in {percent(gaps.any(1).mean())} of rows. "
            "No row was dropped for its gaps, and no gap was filled in."
        ),
    }


def _about_model(evidence: Evidence) -> dict[str, str]:
    model, name = evidence.model, evidence.champion
    columns = evidence.task.columns(evidence.as_collected[1][:1], None)
    card = {
        "Model": f"{name}: {about_model(name, evidence.models)}. It gives {listed(list(columns))}.",
        "Gaps in use": (
            "A new row may lack any of the features. A missing cell is skipped, as is a category "
            "that training did not see. Scales and categories come from the training rows alone."
        ),
        "Weighting": (
            f"class_weight is {model.settings.class_weight}, which skews the probabilities."
            if model.settings.class_weight
            else "None: rows were neither weighted nor resampled."
        ),
    }
    if chosen := model.chosen:
        card["Settings that auto chose"] = ", ".join(
            f"{k}: {as_yaml(v)}" for k, v in chosen.items()
        )
    if evidence.params and (rate := evidence.params.mask.train_rate):
        card["Gaps in training"] = f"Cells were hidden until {percent(rate)} were missing."
    return card


def _about_testing(evidence: Evidence) -> dict[str, str]:
    design, group = evidence.comparison.design, evidence.dataset.keys.group_column
    validation = evidence.how_tested
    if evidence.params:
        validation += " Scaling, stopping and thresholds were settled without the test rows."
    intervals = "95%, from each row's influence on a score. Differences are paired by row."
    if design.groups is not None:
        intervals += f" Rows with the same {group} count as one unit."
    if design.cross_validated:
        intervals += " They are widened because folds share training rows."
    card = {"Validation": validation, "Intervals": intervals}
    if evidence.baselines:
        card["Baselines"] = f"{listed(evidence.baselines)}, on the same rows and hidden cells."
    card["Fairness"] = (
        f"Scores are given by {listed(list(evidence.subgroups))}."
        if evidence.subgroups
        else "No subgroups were named. evaluate.subgroups in params.yaml takes columns such as sex."
    )
    return card


def _learning_curves(evidence: Evidence) -> Iterator[Block]:
    for name, model in evidence.models.items():
        if model.history:
            yield Plot(f"learning_curves_{name}", name, plots.learning_curves(model.history))


def _provenance(evidence: Evidence) -> dict[str, str]:
    libraries = versions("torch", "numba", "scikit-learn", "numpy", "pandas")
    used = {"naim-pipeline": __version__, **libraries}
    facts = {"Data, MD5": evidence.dataset.md5} if evidence.dataset.md5 else {}
    facts["Versions"] = ", ".join(f"{name} {version}" for name, version in used.items())
    if evidence.params:
        edits = f", with uncommitted edits to {listed(files)}" if (files := uncommitted()) else ""
        facts |= {"Git commit at the time": git_commit() + edits, **_settings(evidence.params)}
    return facts


def _settings(params: Params) -> dict[str, str]:
    settings = params.model_dump(mode="json", by_alias=True, exclude={"study", "tracking"})
    settings["data"] = params.data.model_dump(mode="json", exclude_defaults=True)
    if columns := settings["data"].pop("columns", None):  # their types are under "The data"
        own = {name: column for name, column in columns.items() if set(column) - {"type"}}
        settings["data"] |= {"columns": own} if own else {}
    settings |= {f"models.{name}": each for name, each in settings.pop("models").items()}
    return {name: as_yaml(section)[1:-1] for name, section in settings.items()}
