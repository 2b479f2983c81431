"""A project's dvc.yaml and params.yaml. The checkout's own come from here too."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from pipeline import paths
from pipeline.settings.data import Data
from pipeline.settings.model import PLUS, ModelSettings
from pipeline.settings.params import Split

TEMPLATES = Path(__file__).with_name("templates")


def dvc_yaml(in_checkout: bool) -> str:
    """In the checkout a stage depends on the source folders; elsewhere, on links to them."""
    return _render("dvc.yaml.jinja", in_checkout=in_checkout, project_format=paths.PROJECT_FORMAT)


def params_yaml(data: Data, split: Split, columns: Mapping[str, tuple[Any, str]]) -> str:
    """`columns` gives each column's setting and a comment."""
    models = {"naim": ("naim", ModelSettings()), "naim_plus": ("plus", ModelSettings(**PLUS))}
    return _render("params.yaml.jinja", data=data, split=split, columns=columns, models=models)


def _render(template: str, **facts: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _as_yaml
    return environment.get_template(template).render(facts)


def _as_yaml(value: Any) -> str:
    """On one line. Text is quoted unless it is a word that every YAML reader takes for text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    special = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
    if isinstance(value, str) and value.isidentifier() and value.lower() not in special:
        return value
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


if __name__ == "__main__":
    print(dvc_yaml(in_checkout=True), end="")
