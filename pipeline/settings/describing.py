"""The settings in words: the text of a new params.yaml, and the tables of docs/settings.md."""

import dataclasses
import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from pipeline.settings.checking import Section
from pipeline.settings.model import PLUS, ModelSettings
from pipeline.settings.params import DEFAULT, Params

# Written only where they differ from the default, so that the file holds what people change.
SELDOM_CHANGED = {
    "data": {"names", "header", "header_line", "separator", "encoding", "sheet", "skip_bad_rows"}
    | {"duration", "horizons", "decimal", "date_order"},
    "validate": {"max_rows", "labels"},
    "mask": {"draws"},
    "baselines": {"seed"},
    "evaluate": {"seed"},
    "study": {"seed", "custom", "datasets", "test_rates"},
}
_MODEL_FIELDS = dataclasses.fields(ModelSettings)
_NO_TEXT = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")


def params_text(
    params: Params, columns: Mapping[str, tuple[Any, str]], published_in_full: bool = False
) -> str:
    """`columns` gives each column's setting and a comment."""
    lines = [
        "# Change a setting (dates need quotes), then run `dvc repro`. The manual lists them all."
    ]
    for name, field in Params.model_fields.items():
        lines.append("")
        if name == "models":
            lines += _model_lines(published_in_full)
        else:
            lines += _section_lines(field.alias or name, getattr(params, name), columns)
    return "\n".join(lines) + "\n"


def settings_tables() -> str:
    """Every setting with its default and meaning, in Markdown."""
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for title, kind in sections().items():
        for key, own in kind.model_fields.items():
            default = "" if own.is_required() else f"`{as_yaml(own.default)}`"
            lines.append(f"| `{title}.{key}` | {default} | {own.description} |")
    lines += ["", "| Model setting | `naim` | `plus` | Meaning |", "|---|---|---|---|"]
    for each in _MODEL_FIELDS:
        naim, plus = as_yaml(each.default), as_yaml(PLUS.get(each.name, each.default))
        lines.append(f"| `{each.name}` | {naim} | {plus} | {each.metadata['description']} |")
    return "\n".join(lines) + "\n"


def sections() -> dict[str, type[Section]]:
    """The top-level keys but `models`."""
    return {
        field.alias or name: field.annotation
        for name, field in Params.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
    }


def as_yaml(value: Any) -> str:
    """On one line. Text is quoted unless it is a word that every YAML reader takes for text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(k)}: {as_yaml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    if isinstance(value, str) and value.isidentifier() and value.lower() not in _NO_TEXT:
        return value
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


def _section_lines(
    title: str, section: Section, columns: Mapping[str, tuple[Any, str]]
) -> Iterator[str]:
    fields, values = type(section).model_fields, section.model_dump(warnings=False)
    yield f"{title}:"
    for key in sorted(fields, key=lambda key: (not fields[key].is_required(), key == "columns")):
        if (title, key) == ("data", "columns"):
            yield _line(key, ... if columns else {}, fields[key].description)
            yield from (_line(as_yaml(name), *entry, indent=4) for name, entry in columns.items())
        elif values[key] != fields[key].default or key not in SELDOM_CHANGED.get(title, ()):
            yield _line(key, values[key], fields[key].description)


def _model_lines(published_in_full: bool) -> Iterator[str]:
    yield _line(
        "models", ..., "a train stage each; to change a setting, add a line below preset", 0
    )
    yield _line("naim", ..., "the published network")
    yield _line("preset", "naim", f"naim or plus: what `{DEFAULT}` stands for", 4)
    yield "    # `dvc exp run -S` can only change a key that is there, so all are."
    pairs = ", ".join(f"{field.name}:~{DEFAULT}" for field in _MODEL_FIELDS)  # ~ does not wrap
    for line in textwrap.wrap(f"    <<: &settings {{{pairs}}}", 120, subsequent_indent=" " * 6):
        yield line.replace("~", " ")
    for field in _MODEL_FIELDS if published_in_full else ():
        yield _line(field.name, field.default, field.metadata["description"], 4)
    yield _line("naim_plus", ..., "the most accurate")
    yield from ("    preset: plus", "    <<: *settings")


def _line(key: str, value: Any, comment: str | None, indent: int = 2) -> str:
    text = f"{' ' * indent}{key}:" + ("" if value is ... else f" {as_yaml(value)}")
    return f"{text:38} # {comment}" if comment else text
