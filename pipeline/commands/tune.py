"""`naim tune`: search a model's settings, and keep them only if they gain more than noise."""

from argparse import Namespace

from pipeline import paths
from pipeline.disk import digest, write_text
from pipeline.errors import InputError, suggestion
from pipeline.model.learner import NAIMLearner
from pipeline.provenance import fitting_code
from pipeline.settings.describing import as_yaml
from pipeline.settings.editing import dumped, editable
from pipeline.settings.params import Params, load_params
from pipeline.table.masks import training_masks
from pipeline.task.loading import read_dataset
from pipeline.task.planning import plan_tests
from pipeline.tracking.runs import Run
from pipeline.tracking.store import open_store, tracking_errors
from pipeline.trial.trial import Trial
from pipeline.trial.tuning import Changes, Search, Verdict


def run(arguments: Namespace) -> None:
    params = load_params()
    name = arguments.model or list(params.models)[-1]
    if name not in params.models:
        raise InputError(
            f"--model names {name!r}, which models lacks.{suggestion(name, params.models)}"
        )
    search, is_cross_validated = _search(params, name)
    print(
        f"Tuning {name} on {len(search.fold.train):,} training rows for {arguments.minutes:g} "
        f"minute(s); {search.finished} tries are stored.",
        flush=True,
    )
    with tracking_errors():
        parent = Run.start(
            open_store(params.tracking.experiment), f"tune {name}", {"naim.tune": name}
        )
        with parent.ending():
            parent.log_dataset(params.data.path, search.trial.dataset.md5)
            _log_tries(search, 60 * arguments.minutes, parent)
            verdict = search.verdict()
            parent.log_params(verdict.changes)
            parent.log_metrics({"tries": search.finished, "gain": verdict.gain})
            parent.tag("kept", "yes" if verdict.is_real else "no")
    print(_in_words(verdict, search))
    if not verdict.is_real:
        print("That is no more than noise, so params.yaml stays as it is.")
        return
    _write(name, verdict.changes)
    print(f"They are now in params.yaml, under models.{name}. Run `dvc repro` to train with them.")
    if is_cross_validated:
        print(
            "The search used rows that later folds test, so their scores may be a little hopeful."
        )


def _search(params: Params, name: str) -> tuple[Search, bool]:
    dataset, mask = read_dataset(params.data, params.split)[0], params.mask
    hidden = training_masks(dataset.features, mask.train_mechanism, mask.train_rate, mask.seed)
    trial = Trial(
        dataset, hidden.hidden(mask.train_rate), {}, params.decision, params.split.validation_share
    )
    folds, settings = plan_tests(dataset, params.split).folds, params.models[name]
    shared = params.model_dump(include={"data", "split", "mask"})
    key = digest(dataset.md5, shared, NAIMLearner(settings).fingerprint(), fitting_code())
    # The last fold: by time, its training rows are the most.
    return Search(settings, trial, folds[-1], params.study, paths.TUNING / f"{key}.db"), len(
        folds
    ) > 1


def _log_tries(search: Search, seconds: float, parent: Run) -> None:
    task = search.trial.dataset.task
    for number, changes, score in search.run(seconds):
        child = parent.child(f"try {number}", {})
        child.log_params(changes)
        if isinstance(score, BaseException):
            child.end("FAILED")
            print(f"try {number}: {score}", flush=True)
            continue
        child.log_metrics(
            {"validation_loss": score.losses.mean(), f"validation_{task.headline}": score.merit}
        )
        child.end()
        title = task.metrics[task.headline].title
        print(f"try {number}: {title} {score.merit:.4g} with {as_yaml(changes)}", flush=True)


def _in_words(verdict: Verdict, search: Search) -> str:
    task, (before, after) = search.trial.dataset.task, verdict.merits
    low, high = (f"{-gain:+.1%}" for gain in reversed(verdict.interval))
    return (
        f"The best of {search.finished} tries has the settings {as_yaml(verdict.changes)}.\n"
        f"Fitted again, they take the held-out {task.metrics[task.headline].title} from "
        f"{before:.4g} to {after:.4g}, and change the loss by {-verdict.gain:+.1%} "
        f"(95% interval {low} to {high})."
    )


def _write(name: str, changes: Changes) -> None:
    document = editable(paths.PARAMS)
    entry = document["models"][name] = document["models"][name] or {}
    for key, value in changes.items():
        entry[key] = value
    write_text(paths.PARAMS, dumped(document))
