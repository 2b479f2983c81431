"""`naim init`: a git and DVC project around the user's table."""

import os
import re
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from shlex import quote
from typing import Any

import pandas as pd

from pipeline.commands.scaffold import TEMPLATES, dvc_yaml, params_yaml, unique_name
from pipeline.errors import InputError
from pipeline.settings.checking import checked
from pipeline.settings.data import Column, Data
from pipeline.settings.params import Split
from pipeline.table.cells import category_key, distinct, markers
from pipeline.table.dates import has_short_years
from pipeline.table.inference import holds_text
from pipeline.task.dataset import Dataset
from pipeline.task.loading import read_dataset
from pipeline.task.planning import plan_tests
from pipeline.task.profile import profile, remarks

_CREATED = ("params.yaml", "dvc.yaml", ".gitignore", ".dvcignore", ".git", ".dvc", "data")


def run(arguments: Namespace) -> None:
    folder: Path = arguments.directory
    if taken := [
        name
        for name in (*_CREATED, "dvc.lock", "models", "reports")
        if os.path.lexists(folder / name)
    ]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, and init overwrites nothing. "
            "Name a new folder."
        )
    data = _data_settings(arguments)
    split = checked(
        Split, {name: getattr(arguments, name) for name in ("group", "time", "test_where")}
    )
    dataset, cells = read_dataset(data, split, asking=True)
    plan = plan_tests(dataset, split)  # if it cannot be split, say so now
    facts = profile(dataset)
    columns = _describe_columns(dataset, cells, data, facts)

    source = Path(data.path)
    data.path = "data/raw/" + re.sub(r"[$*?\[\]{}#!\\]", "_", source.name)  # DVC and git read these
    data.target = str(dataset.schema.target)
    data = data.model_copy(update=dataset.task.settings())
    is_new = not folder.exists()
    try:
        _create(folder, source, data.path, params_yaml(data, split, columns, unique_name(folder)))
    except BaseException:
        for made in [folder] if is_new else [folder / name for name in _CREATED]:
            shutil.rmtree(made) if made.is_dir() else made.unlink(missing_ok=True)
        raise

    width = max(map(len, ["column", *columns]))
    print(f"{'column':{width}}  {'type':11}  found")
    for name, (_, comment) in columns.items():
        kind = dataset.schema.columns[name].type if name in dataset.schema.columns else "target"
        print(f"{name:{width}}  {kind:11}  {comment}")
    print(
        f"\n{facts['rows']:,} rows. Target {data.target!r}: {facts['targets']}.",
        plan.description,
        *remarks(facts | {"left_out": {}}),
        sep="\n",
    )
    print(
        f"\nCorrect anything above in {folder / 'params.yaml'}, then:\n\n"
        f"    cd {quote(str(folder))} && dvc repro"
    )


def _data_settings(arguments: Namespace) -> Data:
    columns: dict[str, dict[str, Any]] = {}
    for kind in "numeric", "categorical", "date", "id", "ignore":
        columns |= {name: {"type": kind} for name in getattr(arguments, kind)}
    for name in arguments.exact:
        columns.setdefault(name, {})["exact"] = True
    everywhere = []
    for marker in arguments.missing:
        if own := re.fullmatch(r"([^<>=]+)=(.*)", marker):
            columns.setdefault(own[1], {}).setdefault("missing", []).append(own[2])
        else:
            everywhere.append(marker)
    given = {name: value for name, value in vars(arguments).items() if name in Data.model_fields}
    return checked(
        Data, given | {"path": str(arguments.data), "columns": columns, "missing": everywhere}
    )


def _describe_columns(
    dataset: Dataset, cells: pd.DataFrame, data: Data, facts: dict[str, Any]
) -> dict[str, tuple[Any, str]]:
    """For each column, its line in data.columns and what was found in it."""
    missing = {feature["name"]: feature["missing"] for feature in facts["features"]}
    described: dict[str, tuple[Any, str]] = {}
    for name, column in dataset.schema.columns.items():
        setting: dict[str, Any] = {"type": column.type}
        if column.type == "categorical" and holds_text(cells[name], column):
            setting["cells"] = "text"
        if own := column.missing[len(data.missing) :]:
            setting["missing"] = own
        if column.decimal == ",":
            setting["decimal"] = ","
        setting |= column.model_dump(include={"exact", "date_order"}, exclude_none=True)
        if column.type == "date" and has_short_years(cells[name], column):
            setting["first_year"] = column.first_year
        if name in missing:
            comment = _gaps(cells[name], column, missing[name])
        else:
            comment = f"left out: {dataset.schema.left_out[name]}"
        described[name] = setting if len(setting) > 1 else column.type, comment
    if data.target in data.columns:
        described[data.target] = (
            data.columns[data.target].model_dump(exclude_defaults=True),
            "the target",
        )
    return described


def _gaps(cells: pd.Series, column: Column, share: float) -> str:
    if not share:
        return "complete"
    spellings, known = {str(cell).strip() for cell in distinct(cells).values}, markers(column)
    if cells.hasnans:
        spellings.add("")
    used = sorted(text for text in spellings if category_key(text) in known)
    return f"{share:.1%} missing, as " + ", ".join(repr(text) if text else "empty" for text in used)


def _create(folder: Path, source: Path, data_path: str, params: str) -> None:
    def call(*command: str, check: bool = True) -> bool:
        environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        if check and done.returncode:
            raise InputError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
        return done.returncode == 0

    dvc = (sys.executable, "-m", "dvc")
    (folder / data_path).parent.mkdir(parents=True)
    shutil.copyfile(source, folder / data_path)
    call("git", "init")
    call(*dvc, "init")
    for template, name in (
        ("gitignore", ".gitignore"),
        ("dvcignore", ".dvcignore"),
        ("dvc_config", ".dvc/config"),
    ):
        shutil.copyfile(TEMPLATES / template, folder / name)
    call(*dvc, "add", data_path)
    (folder / "params.yaml").write_text(params, encoding="utf-8")
    (folder / "dvc.yaml").write_text(dvc_yaml(in_checkout=False), encoding="utf-8")
    call("git", "add", "--", *(name for name in _CREATED if name != ".git"))
    # Experiments need a first commit, and git needs someone to make it.
    has_identity = call("git", "var", "GIT_COMMITTER_IDENT", check=False)
    identity = (
        () if has_identity else ("-c", "user.name=naim init", "-c", "user.email=naim@localhost")
    )
    call("git", *identity, "commit", "--message", "Start a NAIM project")
