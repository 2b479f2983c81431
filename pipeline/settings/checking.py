"""Checking settings, with errors that name the key. An unknown key is an error."""

import dataclasses
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from pipeline.errors import InputError, suggestion
from pipeline.settings.model import ModelSettings

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


def setting(default: Any, meaning: str) -> Any:
    """A field of a section. params.yaml and the docs quote `meaning`."""
    return Field(default, description=meaning)


def checked(kind: type[T], value: Any) -> T:
    """`value` as a `kind`, or an error that names each bad setting."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        problems = dict(map(_describe, reversed(error.errors())))
        lines = [f"{key}: {text}".lstrip(": ") for key, text in reversed(problems.items())]
        raise InputError("\n  ".join(lines)) from None


def _describe(problem: Any) -> tuple[str, str]:
    # Pydantic adds the branch of a union to the location, as in `batch_size.constrained-int`.
    parts = [str(part) for part in problem["loc"]]
    key = ".".join(
        part
        for part in parts
        if not part.startswith(("constrained-", "literal[", "dict[", "function-", "list["))
    )
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return key, "no such setting." + suggestion(parts[-1], _setting_names())
    if problem["type"] == "value_error":
        return key, str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return key, "this setting is required."
    return key, f"{problem['msg']}, not {problem['input']!r}."


def _setting_names(kind: type[Section] = Section) -> list[str]:
    names = [field.alias or name for name, field in kind.model_fields.items()]
    names += [name for below in kind.__subclasses__() for name in _setting_names(below)]
    return names + [field.name for field in dataclasses.fields(ModelSettings)]
