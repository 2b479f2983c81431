"""Draw which cells to hide: once for training, and for each test mechanism and rate."""

import numpy as np

from pipeline import paths
from pipeline.disk import write_json
from pipeline.table.masks import masks_for_testing, save_masks, training_masks
from pipeline.task.dataset import Dataset
from pipeline.task.planning import mask_draws, plan_tests
from stages.common import stage


def main() -> None:
    with stage("mask") as (params, run):
        dataset, mask = Dataset.load(paths.TABLE), params.mask
        features, draws = (
            dataset.features,
            mask_draws(dataset, plan_tests(dataset, params.split), mask),
        )
        training = training_masks(features, mask.train_mechanism, mask.train_rate, mask.seed)
        testing = masks_for_testing(
            features, mask.test_mechanisms, mask.test_rates, mask.seed, draws
        )
        save_masks(paths.TRAIN_MASK, {"train": training})
        save_masks(paths.TEST_MASKS, testing)

        natural, reached = np.isnan(features.values).mean(), {}
        for name, masks in {"train": training, **testing}.items():
            for rate in masks.rates:
                reached[f"{name}/{rate:g}"] = share = float(natural + masks.hidden(rate).mean())
                if share < rate - 1 / features.values.size:
                    print(f"{name} reaches {share:.1%}, not {rate:.0%}: the other cells must stay.")
        write_json(paths.RATES_REACHED, reached)
        run.log_metrics({f"rate_reached/{key}": share for key, share in reached.items()})


if __name__ == "__main__":
    main()
