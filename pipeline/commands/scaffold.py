"""A project's generated files. Run as a module, it renews the checkout's own."""

import re
import secrets
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from pipeline import paths
from pipeline.settings.data import Data
from pipeline.settings.describing import params_text, settings_tables
from pipeline.settings.model import ModelSettings
from pipeline.settings.params import Params, Split, Tracking

TEMPLATES = Path(__file__).with_name("templates")
_TABLES_FOLLOW = "## Every setting\n\n"


def dvc_yaml(in_checkout: bool) -> str:
    """In the checkout a stage depends on the source folders; elsewhere, on links to them."""
    text = (TEMPLATES / "dvc.yaml.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True)
    return str(template.render(in_checkout=in_checkout, project_format=paths.PROJECT_FORMAT))


def params_yaml(data: Data, split: Split, columns: Mapping[str, tuple[Any, str]], name: str) -> str:
    """`columns` gives each column's setting and a comment. `name` is the project's in MLflow."""
    tracking = Tracking(experiment=name, registered_model=name)
    params = Params(data=data, split=split, tracking=tracking, models={"naim": ModelSettings()})
    return params_text(params, columns)


def unique_name(folder: Path) -> str:
    """The folder's name, and a few random letters: two projects may share a server and a name."""
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", plain[:40]) or ["naim"]
    return "-".join([*words, secrets.token_hex(3)])


def checkout_files(root: Path) -> dict[str, str]:
    demo = Data(path="data/raw/adult.csv.gz", target="income")
    params = Params(data=demo, models={"naim": ModelSettings()})
    manual = (root / "docs/settings.md").read_text(encoding="utf-8").partition(_TABLES_FOLLOW)[0]
    return {
        "dvc.yaml": dvc_yaml(in_checkout=True),
        "params.yaml": params_text(params, {}, published_in_full=True),
        "docs/settings.md": manual + _TABLES_FOLLOW + settings_tables(),
    }


if __name__ == "__main__":
    for file, content in checkout_files(Path()).items():
        Path(file).write_text(content, encoding="utf-8")
