"""In a project outside the checkout: link the installed code, for the other stages to depend on."""

import sys

from pipeline.commands.links import link_package, project_format
from pipeline.errors import InputError, plain_errors
from pipeline.paths import PROJECT_FORMAT

if __name__ == "__main__":
    with plain_errors():
        if project_format(sys.argv[1:]) < PROJECT_FORMAT:
            raise InputError(
                "An earlier naim-pipeline made this project. Run `naim upgrade`, which keeps your "
                "settings, and then `dvc repro` again. Your models are untouched."
            )
        link_package()
