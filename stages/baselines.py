"""Test the comparison models on the same rows and masks, and store their predictions."""

from pipeline import paths
from pipeline.disk import atomic
from pipeline.table.splits import Plan
from pipeline.trial.folds import predict_all_folds
from pipeline.trial.rivals import Rival
from stages.common import load_trial, stage


def main() -> None:
    with stage("baselines") as (params, run):
        trial, plan = load_trial(params), Plan.load(paths.SPLIT)
        task = trial.dataset.task
        rivals = {
            name: Rival.named(name, params.baselines.seed)
            for name in task.rivals(params.baselines.models)
        }
        with atomic(paths.BASELINES, replacing=True) as folder:
            folder.mkdir()
            for name, predictions in predict_all_folds(trial, rivals, plan, params.study).items():
                predictions.save(folder / f"{name}.npz")
                if predictions.held_out:
                    merit = predictions.held_out.mean_of(task.merit)
                    run.log_metrics({f"{name}/validation_{task.headline}": merit})


if __name__ == "__main__":
    main()
