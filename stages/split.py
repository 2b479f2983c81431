"""Decide which rows are tested, and how."""

from pipeline import paths
from pipeline.task.dataset import Dataset
from pipeline.task.planning import plan_tests
from stages.common import stage


def main() -> None:
    with stage("split") as (params, run):
        plan = plan_tests(Dataset.load(paths.TABLE), params.split)
        plan.save(paths.SPLIT)
        run.log_metrics(plan.sizes())
        print(plan.description)


if __name__ == "__main__":
    main()
