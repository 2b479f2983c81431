"""What the tasks that predict a risk share: its calibration, its spread and its net benefit."""

from collections.abc import Callable, Mapping

import numpy as np

from pipeline.report import plots
from pipeline.report.blocks import Block, Plot, Section, Text
from pipeline.report.evidence import Evidence
from pipeline.report.wording import in_a_sentence, percent, score_of
from pipeline.task.calibration import Risks, net_benefit

_CUTS = np.arange(1, 100) / 100


def calibration_in_words(evidence: Evidence) -> str:
    task, scores = evidence.task, evidence.scores
    slope, ratio = "calibration_slope", "observed_to_expected"
    faults = {
        "too extreme": scores[f"{slope}_high"] < 1,
        "too timid": scores[f"{slope}_low"] > 1,
        "too high overall": scores[f"{ratio}_high"] < 1,
        "too low overall": scores[f"{ratio}_low"] > 1,
    }
    text = (
        f"The calibration slope is {in_a_sentence(score_of(task, scores, slope))}, and observed "
        f"to expected is {in_a_sentence(score_of(task, scores, ratio))}; both are ideally 1."
    )
    if found := [fault for fault, shows in faults.items() if shows]:
        text += f" Its risks are {' and '.join(found)}."
    return text


def calibration_plot(evidence: Evidence, each: Mapping[str, Risks], title: str) -> list[Block]:
    """A smooth curve for each name. The champion's has a band."""
    lines = {}
    for name, risks in each.items():
        if (curve := risks.curve(evidence.comparison.design)) is not None:
            x, y, low, high = curve
            lines[name] = plots.Line(x, y, (low, high) if name == evidence.champion else None)
    if not lines:
        return [Text("No curve can be drawn: events are too few, or told apart without a miss.")]
    caption = "On the diagonal, a risk comes true as often as it says."
    return [Plot("calibration", title, plots.calibration(lines), caption)]


def spread_plot(risks: Risks, names: tuple[str, str], title: str) -> Plot:
    """`names`: of the rows without the event, and with it."""
    edges = np.linspace(0, min(1, np.ceil(risks.risks.max() * 10 + 1e-9) / 10), 21)
    shares = {}
    for name, side in zip(names, (~risks.happened, risks.happened), strict=True):
        counts = np.histogram(risks.risks[side], edges, weights=risks.weights[side])[0]
        shares[name] = counts / (counts.sum() or 1)
    svg = plots.histograms(shares, edges, "Predicted risk", in_percent=True)
    return Plot("spread", title, svg, "The less they overlap, the better outcomes are told apart.")


def decision_section(
    evidence: Evidence,
    risks: Mapping[str, np.ndarray],
    event_share: Callable[[np.ndarray], float],
    event: str,
) -> Section:
    own = risks[evidence.champion]
    cuts = _CUTS[: max(10, int(np.quantile(own, 0.99) * 100))]
    benefits = {name: net_benefit(each, cuts, event_share) for name, each in risks.items()}
    treating_all = net_benefit(np.ones(len(own)), cuts, event_share)
    helps = benefits[evidence.champion] > np.maximum(treating_all, 0) + 1e-9
    verdict = f"At no threshold does acting on {evidence.champion} beat treating all or none."
    if helps.any():
        runs = np.split(np.arange(len(cuts)), np.flatnonzero(np.diff(helps)) + 1)
        longest = cuts[max((run for run in runs if helps[run[0]]), key=len)]
        verdict = (
            f"On these rows, acting on {evidence.champion} beats treating all or none at "
            f"thresholds from {percent(longest[0])} to {percent(longest[-1])}."
        )
    explanation = (
        f"A threshold is the risk of {event} at which you would act. At 20%, catching one event is "
        "worth four false alarms. Net benefit is the events caught for each row, less false alarms "
        "at that rate. The highest line at your threshold is the best policy."
    )
    svg = plots.decision_curve(cuts, benefits, treating_all)
    plot = Plot("decision_curve", "Decision curve", svg, explanation)
    return Section("Is it worth acting on?", [Text(verdict), plot])
