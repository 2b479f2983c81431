"""Read the raw table, type it and check it."""

from typing import Any

from pipeline import paths
from pipeline.disk import write_json, write_text
from pipeline.errors import InputError
from pipeline.files.writing import write_chunks
from pipeline.report.pages import render_page
from pipeline.table.cells import without_cells
from pipeline.table.schema import find_column
from pipeline.task.expectations import run_checks
from pipeline.task.loading import read_dataset
from pipeline.task.profile import profile, remarks
from stages.common import stage


def main() -> None:
    with stage("validate") as (params, run):
        facts: dict[str, Any] = {}
        try:
            dataset, cells = read_dataset(params.data, params.split)
            # Later stages' settings that depend on the table: fail now, not after the training.
            dataset.task.check_decision(params.decision)
            for name in params.evaluate.subgroups:
                find_column(name, list(cells.columns), "evaluate.subgroups")
            checks, suite = run_checks(dataset, cells, params.rules)
            facts = profile(dataset)
            facts["checks"] = [
                {"column": c.column, "rule": c.rule, "passed": not c.problem}
                | {"problem": c.problem and without_cells(c.problem)}
                for c in checks
            ]
            problems = [check.problem for check in checks if check.problem]
        except InputError as error:
            problems = [str(error)]

        facts |= {"success": not problems, "problems": list(map(without_cells, problems))}
        write_json(paths.VALIDATION, facts)
        write_text(paths.VALIDATION_PAGE, render_page("validation.html", data=facts))
        run.log_files(paths.VALIDATION_PAGE)
        if problems:
            raise InputError(
                "\n".join([*problems, f"Validation failed. See {paths.VALIDATION_PAGE}."])
            )

        dataset.save(paths.TABLE)
        lines = {} if dataset.schema.ids else {str(cells.index.name): dataset.lines}
        write_chunks(paths.IDS, iter([cells[dataset.schema.ids].assign(**lines)]))
        write_json(paths.SCHEMA, dataset.schema.model_dump(exclude_defaults=True))
        write_json(paths.SUITE, suite)
        run.log_files(paths.SCHEMA, paths.SUITE)
        rows, features, missing = facts["rows"], len(facts["features"]), facts["missing"]
        run.log_metrics({"rows": rows, "features": features, "missing": missing})
        print(
            f"{rows:,} rows, {features:,} features, {missing:.1%} of cells missing.",
            *remarks(facts),
            sep="\n",
        )


if __name__ == "__main__":
    main()
