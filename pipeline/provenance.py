"""What made a result: which source files, which commit, which library versions."""

import os
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from pipeline import __version__
from pipeline.disk import digest, md5

PACKAGE = Path(__file__).parent
_SOURCES = (".py", ".html")
_FITTING = ("settings", "files", "table", "task", "predictor", "model", "trial")


@cache
def code_hash(*folders: str) -> str:
    """A hash of these folders of the package, or of all of it."""
    places = [PACKAGE / folder for folder in folders] or [PACKAGE]
    files = sorted(file for place in places for file in place.rglob("*") if file.suffix in _SOURCES)
    return digest(__version__, [md5(file) for file in files])


def fitting_code() -> str:
    """A hash of the code that can change a fit."""
    return code_hash(*_FITTING)


def git_commit() -> str:
    """The commit that is checked out or, in a DVC experiment, the one it started from."""
    baseline = os.environ.get("DVC_EXP_BASELINE_REV")
    return baseline or _git("rev-parse", "--verify", "--quiet", "HEAD") or "none"


def uncommitted() -> list[str]:
    """The files that steer a run and differ from that commit: checking it out would not do."""
    steering = ["params.yaml", "dvc.yaml", "pipeline", "stages"]
    if (commit := git_commit()) == "none":
        return []
    return _git("diff", "--name-only", "--relative", commit, "--", *steering).splitlines()


def first_commit() -> str:
    """It is the same in every clone of a project, and differs between projects."""
    return min(_git("rev-list", "--max-parents=0", git_commit(), "--").split(), default="none")


def has_commit(commit: str) -> bool:
    return commit.isalnum() and _git("cat-file", "-t", commit) == "commit"


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)
    return done.stdout.strip()


def versions(*distributions: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in distributions}
