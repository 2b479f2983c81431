"""In a project outside the checkout: link the installed code, for the other stages to depend on."""

import sys

from pipeline.commands.links import link_package
from pipeline.errors import InputError, plain_errors
from pipeline.paths import PROJECT_FORMAT

if __name__ == "__main__":
    with plain_errors():
        project_format = int(sys.argv[1]) if sys.argv[1:] else 1
        if project_format > PROJECT_FORMAT:
            raise InputError("A newer naim-pipeline made this project. Install that release.")
        if project_format < PROJECT_FORMAT:
            raise InputError(
                "An earlier naim-pipeline made this project. Run `naim upgrade`, which keeps your "
                "settings, and then `dvc repro` again. Your models are untouched."
            )
        link_package()
