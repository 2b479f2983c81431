"""`naim evaluate`: a saved model's scores and report on a file of labelled rows."""

from argparse import Namespace
from dataclasses import replace

import pandas as pd

from pipeline import paths
from pipeline.commands.champion import model_folder
from pipeline.commands.new_file import reading_for
from pipeline.disk import md5, read_json
from pipeline.errors import InputError
from pipeline.files.layout import Reading
from pipeline.files.reader import is_empty, read_table
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.storage import load_model
from pipeline.report.new_rows import evaluate_on
from pipeline.settings.data import Column
from pipeline.settings.params import Evaluate, Mask, Params, load_params
from pipeline.table.keys import scoring_keys
from pipeline.table.labels import target_column
from pipeline.table.schema import find_column, locate
from pipeline.table.subgroups import find_subgroups
from pipeline.task.dataset import Dataset
from pipeline.trial.training import with_test_scores

_OWN_ROWS = "This is the file that the model learned from, so these scores flatter it."


def run(arguments: Namespace) -> None:
    if paths.PARAMS.is_file() and arguments.output.resolve() == paths.REPORT.parent.resolve():
        raise InputError(
            f"{arguments.output} holds the pipeline's own report. Name another folder."
        )
    folder = model_folder(arguments.model)
    project, name = folder.resolve().parent.parent, folder.resolve().name
    model = with_test_scores(load_model(folder), project / paths.TRIALS / name)
    is_the_projects = folder.resolve().parent == paths.MODELS.resolve() and paths.PARAMS.is_file()
    params = load_params() if is_the_projects else None

    reading = reading_for(model.schema, arguments)
    with reading.explaining(arguments.file):
        dataset, cells = _read(model, reading, arguments, params)
        subgroups = find_subgroups(cells, arguments.subgroups, model.schema, "--subgroups")
        if params and not subgroups:
            present = list(locate(params.evaluate.subgroups, list(cells.columns)))
            subgroups = find_subgroups(cells, present, model.schema, "evaluate.subgroups")
    validated = read_json(paths.VALIDATION) if params and paths.VALIDATION.is_file() else {}
    evaluation = evaluate_on(
        dataset,
        name,
        replace(model, task=dataset.task),
        subgroups,
        params.mask if params else Mask(),
        params.evaluate if params else Evaluate(),
        doubts=(_OWN_ROWS,) if validated.get("md5") == dataset.md5 else (),
    )
    evaluation.save(arguments.output)
    print(*dataset.notes, evaluation, sep="\n")
    print(f"The report: {arguments.output / paths.REPORT.name}")


def _read(
    model: NAIMPredictor, reading: Reading, arguments: Namespace, params: Params | None
) -> tuple[Dataset, pd.DataFrame]:
    """The labelled rows as the model reads them, and their cells."""
    raw = read_table(arguments.file, reading)
    raw, names = raw[~is_empty(raw)], list(raw.columns)
    wanted = {"--target": arguments.target or model.schema.target}
    wanted |= {
        f"--{key}": vars(arguments)[key] or own for key, own in model.task.other_columns().items()
    }
    for option, name in wanted.items():
        if not name:
            raise InputError(f"this model was fitted in Python, so name the column with {option}.")
    own = [find_column(str(name), names, option) for option, name in wanted.items()]

    markers = [*(params.data.missing if params else []), *arguments.missing]
    defaults = Column(missing=markers, decimal=arguments.decimal)
    declared = params.data.columns if params else {}
    columns = [target_column(raw[name], declared.get(name), defaults) for name in own]
    task, labelled, targets = model.task.read_more(raw[own], columns, arguments.positive)
    if unlabelled := int((~labelled).sum()):
        reading.notes.append(f"Rows left out because they have no label: {unlabelled:,}.")

    cells, schema = raw[labelled], model.schema.model_copy(update={"target": own[0]})
    absent = [find_column(name, schema.features, "--absent") for name in arguments.absent]
    features, named = schema.parse(cells, absent), arguments.group
    keys = scoring_keys(cells, schema, named and find_column(named, names, "--group"))
    lines = cells.index.to_numpy()
    return Dataset(
        schema, task, features, targets, lines, keys, md5(arguments.file), reading.notes
    ), cells
