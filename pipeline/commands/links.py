"""Links from a project to the installed code, so that DVC can depend on it by relative paths."""

from pipeline import paths
from pipeline.disk import atomic
from pipeline.errors import InputError
from pipeline.provenance import PACKAGE

_TARGETS = {"pipeline": PACKAGE, "stages": PACKAGE.with_name("stages")}


def project_format(arguments: list[str]) -> int:
    """From the arguments of the `code` stage, which had none in format 1."""
    found = int(arguments[0]) if arguments else 1
    if found > paths.PROJECT_FORMAT:
        raise InputError("A newer naim-pipeline made this project. Install that release.")
    return found


def link_package() -> None:
    for name, target in _TARGETS.items():
        link = paths.PACKAGE_LINKS / name
        if link.resolve() != target.resolve():
            with atomic(link) as partial:
                partial.symlink_to(target)
