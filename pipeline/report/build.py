"""The report: the answer, then each section in turn."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pipeline.report.blocks import Plot, Section
from pipeline.report.evidence import Evidence
from pipeline.report.pages import render_page
from pipeline.report.sections import (
    answer,
    development,
    measurements,
    methods,
    missing,
    next_measurement,
    results,
    subgroups,
    sureness,
)
from pipeline.report.tasks.base import page_of

# Each gives as many sections as apply, which may be none.
SECTIONS: list[Callable[[Evidence], Iterable[Section]]] = [
    development.sections,
    missing.sections,
    results.sections,
    lambda evidence: page_of(evidence).sections(),
    subgroups.sections,
    sureness.sections,
    measurements.sections,
    next_measurement.sections,
    methods.sections,
]


class Report(NamedTuple):
    page: str
    plots: dict[str, str]  # SVG, by name
    answer: answer.Answer


def build_report(evidence: Evidence) -> Report:
    sections = [section for make in SECTIONS for section in make(evidence)]
    said = answer.answer(evidence)
    page = render_page(
        "report.html", target=evidence.dataset.schema.target, answer=said, sections=sections
    )
    blocks = (block for section in sections for block in section.blocks)
    return Report(page, {each.name: each.svg for each in blocks if isinstance(each, Plot)}, said)
