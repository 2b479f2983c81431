"""For our own short-lived processes; a library user's interpreter is left alone."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Importing torch or MLflow makes millions of lasting objects. Scanning them again and again,
    and once more at exit, is a third of a small stage's time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
