"""`naim upgrade`: bring a project's generated files up to date, and keep what the user wrote."""

import dataclasses
import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipeline import paths
from pipeline.commands.links import link_package, project_format
from pipeline.commands.scaffold import TEMPLATES, dvc_yaml
from pipeline.disk import write_text
from pipeline.errors import InputError
from pipeline.settings.describing import SELDOM_CHANGED, sections
from pipeline.settings.editing import dumped, editable
from pipeline.settings.model import ModelSettings
from pipeline.settings.params import DEFAULT, load_params, preset_of

_GRAPH, _IGNORED = Path("dvc.yaml"), Path(".gitignore")
_BACKUPS = Path(".naim/before_upgrade")


def run(_: Namespace) -> None:
    load_params()  # nothing is changed in a project whose settings are faulty
    graph = editable(_GRAPH)
    if "code" not in graph.get("stages", {}):
        raise InputError("This folder was not made by `naim init`, so it has nothing to upgrade.")
    made_with = project_format(graph["stages"]["code"]["cmd"].split()[3:])

    params = editable(paths.PARAMS)
    notes = list(_release_old_defaults(params)) if made_with == 1 else []
    added = list(_add_new_settings(params))
    texts = {_GRAPH: _new_graph(graph), _IGNORED: _new_ignored()}
    if notes or added:
        texts = {paths.PARAMS: dumped(params), **texts}
    changed = [path for path, text in texts.items() if text != _read(path)]
    for path in changed:
        if path.exists():
            _BACKUPS.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, _BACKUPS / f"{path.name}.old")  # DVC reads every dvc.yaml
        write_text(path, texts[path])
    link_package()

    if notes:
        print(
            "These only repeated the old defaults, and now follow the new ones:", *notes, sep="\n  "
        )
    if added:
        print(f"New settings, at their defaults: {', '.join(added)}.")
    if changed:
        print(f"Rewrote {', '.join(map(str, changed))}; the old files are in {_BACKUPS}.")
    print("The project is up to date. `dvc repro` trains again where this release differs.")


def _release_old_defaults(params: Any) -> Iterator[str]:
    """Format 1 spelled every default out, so that no better one could reach the project."""
    old = YAML(typ="safe").load(TEMPLATES / "defaults_of_format_1.yaml")
    for name, entry in params["models"].items():
        defaults = old["naim"] | old[preset_of(name, entry or {})]
        same = [key for key in entry or {} if key in defaults and entry[key] == defaults[key]]
        for key in same:
            entry[key] = DEFAULT
        if same:
            yield f"models.{name}: {', '.join(same)}"
    for section, key in ("baselines", "models"), ("study", "rivals"):
        if (params.get(section) or {}).get(key) == old["rivals"]:
            params[section][key] = "auto"
            yield f"{section}.{key}"


def _add_new_settings(params: Any) -> Iterator[str]:
    """`dvc exp run -S` can only change a key that is there."""
    for title, kind in sections().items():
        for key, field in kind.model_fields.items():
            section = params.get(title)
            if (
                section is not None
                and key not in section
                and key not in SELDOM_CHANGED.get(title, ())
            ):
                section.insert(0, key, field.default, comment=field.description)
                yield f"{title}.{key}"
    for name, entry in params["models"].items():
        for each in dataclasses.fields(ModelSettings) if entry else ():
            if each.name not in entry:
                entry.insert(0, each.name, DEFAULT)
                yield f"models.{name}.{each.name}"


def _new_graph(old: Any) -> str:
    """Ours as generated, with any stages and sections that the user added."""
    text = dvc_yaml(in_checkout=False)
    new = editable(text)
    own_stages = {name: stage for name, stage in old["stages"].items() if name not in new["stages"]}
    own_sections = {name: section for name, section in old.items() if name not in new}
    if not own_stages and not own_sections:
        return text
    new["stages"].update(own_stages)
    new.update(own_sections)
    return dumped(new)


def _new_ignored() -> str:
    lines = _read(_IGNORED).splitlines()
    wanted = (TEMPLATES / "gitignore").read_text(encoding="utf-8").splitlines()
    lacking = [line for line in wanted if line not in lines and line[:1] not in "#"]
    return "\n".join([*lines, *lacking]) + "\n"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""
