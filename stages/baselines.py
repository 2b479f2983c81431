"""Fit the comparison models on the same rows and masks, and store their test predictions."""

import joblib
import numpy as np

from pipeline import paths
from pipeline.disk import write_arrays
from pipeline.evaluation.rivals import Rival
from pipeline.model.scoring import choose_threshold, roc_auc
from pipeline.table.dataset import Dataset
from pipeline.table.masks import load_masks, scenarios
from stages.common import load_rows, rows_to_learn_from, stage


def main() -> None:
    with stage("baselines") as (params, run):
        dataset = Dataset.load(paths.TABLE)
        train, validation = rows_to_learn_from(dataset)
        masks, test_rows = load_masks(paths.TEST_MASKS), load_rows().test
        positive = dataset.positive_class(params.data.positive)
        arrays = {}
        for name in params.baselines.models:
            print(f"Fitting {name}", flush=True)
            rival = Rival.named(name)
            rival.fit(
                train,
                validation,
                len(dataset.schema.classes),
                params.baselines.seed,
                joblib.cpu_count(),
            )
            views = scenarios(dataset.features, masks, test_rows)
            arrays[name] = np.array(
                [rival.probabilities(view).astype(np.float32) for _, view in views]
            )
            known = rival.probabilities(validation.features).astype(np.float32)
            threshold = choose_threshold(validation.labels, known, params.decision.metric, positive)
            arrays[f"{name}.threshold"] = np.array([] if threshold is None else [threshold])
            run.log_metrics({f"{name}/validation_roc_auc": roc_auc(validation.labels, known)})
        write_arrays(paths.BASELINES, arrays)


if __name__ == "__main__":
    main()
