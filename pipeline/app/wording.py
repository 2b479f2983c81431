"""Numbers as the page says them: no more digits than a model can vouch for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.task.outcomes import Outcomes


class Wording(NamedTuple):
    are_chances: bool
    value: Callable[[float], str]
    change: Callable[[float], str]


def for_outcomes(outcomes: Outcomes) -> Wording:
    if outcomes.are_chances:
        return Wording(True, _chance, lambda change: _signed(change, f"{abs(change) * 100:.1f}"))
    return Wording(False, amount, lambda change: _signed(change, amount(abs(change), digits=2)))


def amount(number: float, digits: int = 3) -> str:
    """Rounded to `digits`, but never in the whole part. A space parts thousands in any country."""
    if abs(number) >= 10 ** (digits - 1):
        return f"{number:,.0f}".replace(",", "\u202f" if abs(number) >= 10_000 else "")
    return np.format_float_positional(number, digits, fractional=False, trim="-")


def _chance(chance: float) -> str:
    return "under 1%" if chance < 0.005 else "over 99%" if chance >= 0.995 else f"{chance:.0%}"


def _signed(change: float, size: str) -> str:
    return ("+" if change > 0 else "\u2212") + size
