"""What made a result: which source files, which commit, which library versions."""

import os
import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from pipeline import __version__
from pipeline.disk import digest, md5

ROOT = Path(__file__).parents[1]
STAGES = ("validate", "mask", "split", "train", "baselines", "evaluate", "publish")
_IMPORT = re.compile(r"^\s*from ((?:pipeline|stages)[\w.]*) import (?:\(([^)]*)\)|(.*))", re.M)
_TEMPLATE = re.compile(r'["\'](\w+\.html)["\']')


def sources(module: str, without: str = "") -> list[str]:
    """Our files that a module imports or renders, directly or not, other than by `without`."""
    found: set[str] = set()
    waiting, skipped = [_path(module)], _path(without)
    while waiting:
        if (path := waiting.pop()) not in found and path != skipped and (ROOT / path).is_file():
            found.add(path)
            waiting += _named_in(path)
    return sorted(found)


def _path(module: str) -> str:
    return module.replace(".", "/") + ".py"


@cache
def _named_in(path: str) -> list[str]:
    text = (ROOT / path).read_text(encoding="utf-8")
    named = [f"pipeline/templates/{name}" for name in _TEMPLATE.findall(text)]
    for module, in_brackets, on_line in _IMPORT.findall(text):
        names = re.findall(r"\w+", in_brackets + on_line)
        named += [_path(module), *(_path(f"{module}.{name}") for name in names)]
    return named


def code_hash(*modules: str, without: str = "") -> str:
    paths = sorted({path for module in modules for path in sources(module, without)})
    return digest(__version__, [md5(ROOT / path) for path in paths])


def git_commit() -> str:
    """The commit that is checked out or, in a DVC experiment, the one it started from."""
    if baseline := os.environ.get("DVC_EXP_BASELINE_REV"):
        return baseline
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return (
        subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
        or "none"
    )


def versions(*distributions: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in distributions}
