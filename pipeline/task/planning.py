"""How a table is tested."""

from pipeline.errors import about
from pipeline.settings.params import Split
from pipeline.table.splits import Plan, plan_split
from pipeline.task.dataset import Dataset


def plan_tests(dataset: Dataset, split: Split, folds: int = 1) -> Plan:
    """A plan in which every fold has something to learn from."""
    plan = plan_split(dataset.task.strata(dataset.targets), dataset.keys, split, folds)
    for fold in plan.folds:
        with about(f"Fold {fold.name} of the split"):
            dataset.task.check_learnable(dataset.targets[fold.train])
    return plan
