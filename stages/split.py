"""Assign rows to training, validation and test."""

from pipeline import paths
from pipeline.disk import write_arrays
from pipeline.table.dataset import Dataset
from pipeline.table.splits import Rows, split_rows
from stages.common import stage


def main() -> None:
    with stage("split") as (params, run):
        dataset = Dataset.load(paths.TABLE)
        parts = split_rows(dataset.labels, dataset.split_key, params.split)
        write_arrays(paths.SPLIT, {"parts": parts})
        sizes = Rows.of(parts).sizes()
        run.log_metrics({f"{part}_rows": size for part, size in sizes.items()})
        print("Rows:", ", ".join(f"{size:,} {part}" for part, size in sizes.items()))


if __name__ == "__main__":
    main()
