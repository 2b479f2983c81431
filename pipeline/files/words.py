"""Spellings that mean the same in every file."""

import unicodedata

MISSING_MARKERS = frozenset({"", "?", "na", "n/a", "null", "nan", ".", "#n/a", "<na>", "nat"})


def tidy(text: str) -> str:
    """The text without padding, and in one Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def name_key(name: str) -> str:
    """What stays of a text when case, padding and Unicode form are set aside."""
    return tidy(name).casefold()


class Coded(float):
    """A number with a value label, as in SPSS and Stata. As a category, it is its label."""

    label: str

    def __new__(cls, number: float, label: str) -> "Coded":
        coded = super().__new__(cls, number)
        coded.label = label
        return coded

    def __str__(self) -> str:
        return self.label
