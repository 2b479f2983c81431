"""How a table is tested: in one split or in folds, and with how many draws of the masks."""

from pipeline.errors import InputError
from pipeline.settings.params import Mask, Split
from pipeline.table.splits import Plan, plan_split
from pipeline.task.dataset import Dataset

_FOLDS = 5
_TIGHT_EVIDENCE = 300  # among the test rows: an AUC is then good to about 0.025
_ALWAYS_ONE_SPLIT = 50_000  # rows
_MASKED_ROWS, _MASKED_CELLS, _MOST_DRAWS = 12_000, 1_000_000, 20


def plan_tests(dataset: Dataset, split: Split, folds: int | None = None) -> Plan:
    """A plan in which every fold has something to learn from. `folds` overrides the split's."""
    task, targets = dataset.task, dataset.targets
    plan = plan_split(task.strata(targets), dataset.keys, split, folds or _folds(dataset, split))
    for fold in plan.folds:
        try:
            task.check_learnable(targets[fold.train])
        except InputError as error:
            raise InputError(
                f"In fold {fold.name} of the split, {error} Change split.folds, or check "
                "split.group, split.time and split.test_where."
            ) from None
    return plan


def mask_draws(dataset: Dataset, plan: Plan, mask: Mask) -> int:
    """On few rows, one draw of the test masks would be luck."""
    if mask.draws != "auto":
        return mask.draws
    rows, features = plan.sizes()["test_rows"], len(dataset.schema.features)
    return max(1, min(_MOST_DRAWS, _MASKED_ROWS // rows, _MASKED_CELLS // (rows * features)))


def _folds(dataset: Dataset, split: Split) -> int:
    if split.folds != "auto":
        return split.folds
    if dataset.keys.group_names and dataset.keys.times is None:
        return len(dataset.keys.group_names)  # however many rows, one of them would say little
    is_tight = dataset.task.evidence(dataset.targets) * split.test >= _TIGHT_EVIDENCE
    return 1 if is_tight or len(dataset.targets) >= _ALWAYS_ONE_SPLIT else _FOLDS
