"""Changing a YAML file that a user owns, keeping its comments and its order."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML


def editable(source: Path | str) -> Any:
    return _yaml().load(source)


def dumped(document: Any) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    yaml.representer.add_representer(type(None), _as_null)
    return yaml


def _as_null(representer: Any, _: None) -> Any:
    return representer.represent_scalar("tag:yaml.org,2002:null", "null")
