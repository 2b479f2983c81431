"""Errors that a user can put right, and how programs show them."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the way out."""


class UnusualValuesWarning(UserWarning):
    """Rows to predict hold categories or values that the model has not seen the like of."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, if any is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Say which file the errors inside are about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with a message, not a traceback, when the fault is not a bug."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to carry on.", file=sys.stderr)
        sys.exit(130)
