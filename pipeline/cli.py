"""The `naim` command. A subcommand's module is imported only when it runs."""

import importlib
import signal
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from pipeline import __version__
from pipeline.errors import plain_errors
from pipeline.startup import collect_garbage_rarely


def main(argv: list[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    collect_garbage_rarely()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with plain_errors():
        importlib.import_module(f"pipeline.commands.{arguments.command}").run(arguments)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="naim", description="Predict from tables that have missing cells.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    init = command("init", "make a git and DVC project around a table")
    init.add_argument("directory", type=Path, metavar="DIR", help="where the project goes")
    init.add_argument("--data", type=Path, required=True, metavar="FILE", help="the labelled table")
    init.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    init.add_argument(
        "--task",
        choices=["classification", "regression", "survival"],
        help="default: as the target looks",
    )
    init.add_argument(
        "--duration", metavar="COLUMN", help="survival: the time to the event or to censoring"
    )
    init.add_argument("--positive", metavar="LABEL", help="of two classes, the one to detect")
    init.add_argument(
        "--group", metavar="COLUMN", help="keep each value's rows on one side of the split"
    )
    init.add_argument("--time", metavar="COLUMN", help="train on the past, test on the future")
    init.add_argument(
        "--test-where", metavar="COLUMN=VALUE", help="test on the rows with this value"
    )
    for kind in "numeric", "categorical", "date", "id", "ignore":
        _add_columns(init, f"--{kind}", f"give these columns the type {kind}")
    _add_columns(init, "--exact", "keep every spelling in these columns apart, as AA and Aa")
    _add_file_options(init, "a marker of missing cells; COLUMN=MARKER for one column")

    predict = command("predict", "write predictions for a file of new rows")
    predict.add_argument("file", type=Path, metavar="FILE")
    predict.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="a .csv or .parquet file"
    )
    _add_model(predict)
    predict.add_argument(
        "--level", type=float, metavar="0.9", help="add sets or intervals with this coverage"
    )
    predict.add_argument("--suggest", action="store_true", help="add what to measure next")
    _add_prices(predict)
    predict.add_argument("--explain", action="store_true", help="add each feature's Shapley value")
    predict.add_argument(
        "--explain-class", metavar="LABEL", help="explain this class, not the predicted one"
    )
    predict.add_argument(
        "--times", type=_numbers, metavar="T,U", help="survival: give the risk by these times"
    )
    _add_columns(predict, "--absent", "features that the file lacks on purpose")
    _add_columns(predict, "--keep", "columns to copy to the output, besides ids")
    _add_file_options(predict, "another marker of missing cells")

    app = command("app", "open a page for asking the model about one case")
    _add_model(app)
    app.add_argument(
        "--level", type=float, default=0.9, metavar="0.9", help="the coverage of sets or intervals"
    )
    _add_prices(app)
    _add_page_options(app, port=5050)

    evaluate = command("evaluate", "score a saved model on a file of labelled rows")
    evaluate.add_argument("file", type=Path, metavar="FILE")
    evaluate.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="for the report and metrics"
    )
    _add_model(evaluate)
    for name, purpose in [
        ("target", "default: as in training"),
        ("duration", "survival; default: as in training"),
        ("group", "rows that belong together; default: any id that repeats"),
    ]:
        evaluate.add_argument(f"--{name}", metavar="COLUMN", help=purpose)
    evaluate.add_argument("--positive", metavar="LABEL", help="default: as in training")
    _add_columns(evaluate, "--subgroups", "columns to give scores by; default: evaluate.subgroups")
    _add_columns(evaluate, "--absent", "features that the file lacks on purpose")
    _add_file_options(evaluate, "another marker of missing cells")
    export = command("export", "write the model as one ONNX file, to run without this package")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    _add_model(export)

    command("study", "cross-validate models over a grid of missing rates, as params.yaml says")

    tune = command("tune", "search a model's settings, and keep them if they gain more than noise")
    tune.add_argument("--minutes", type=float, default=5, help="the time to take (default: 5)")
    tune.add_argument("--model", metavar="NAME", help="an entry of models (default: the last)")

    command("upgrade", "bring a project that an earlier release made up to date")

    ui = command("ui", "open MLflow's table of runs")
    _add_page_options(ui, port=5000)
    return parser


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in _listed(text)]


def _add_columns(parser: Any, option: str, purpose: str) -> None:
    parser.add_argument(
        option, type=_listed, action="extend", default=[], metavar="A,B", help=purpose
    )


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="default: the project's champion")


def _add_prices(parser: ArgumentParser) -> None:
    for option, form, purpose in (
        ("--cost", "NAME=5", "of measuring a feature or a panel; default: 1"),
        ("--panel", "NAME=A,B", "one test that fills several features"),
    ):
        parser.add_argument(option, action="append", default=[], metavar=form, help=purpose)


def _add_page_options(parser: ArgumentParser, port: int) -> None:
    parser.add_argument("--port", type=int, default=port)
    parser.add_argument(
        "--browser", action=BooleanOptionalAction, default=True, help="open a browser"
    )


def _add_file_options(parser: ArgumentParser, missing_help: str) -> None:
    group = parser.add_argument_group("reading the file (only where it cannot be worked out)")
    group.add_argument(
        "--missing", action="append", default=[], metavar="MARKER", help=missing_help
    )
    group.add_argument(
        "--header", action=BooleanOptionalAction, help="whether the first row holds names"
    )
    group.add_argument(
        "--names", type=_listed, metavar="A,B", help="column names, if the file has none"
    )
    group.add_argument("--header-line", type=int, metavar="N", help="the line that holds the names")
    group.add_argument("--separator", metavar="CHARACTER")
    group.add_argument("--encoding", metavar="NAME")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, or a file in a zip")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    group.add_argument("--date-order", choices=["day_first", "month_first", "year_first"])
    group.add_argument(
        "--skip-bad-rows", action="store_true", help="leave out rows of the wrong length"
    )


if __name__ == "__main__":
    main()
