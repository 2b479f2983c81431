"""How the table of runs reads: names that say what changed, and columns with the scores."""

import json
from collections.abc import Mapping, Sequence

from mlflow import entities

from pipeline.tracking.store import Store

_VIEW = "naim"
_VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_MOST_NAMED, _LONGEST_VALUE = 2, 24


def name_run(
    previous: entities.Run | None, settings: Mapping[str, str], tags: Mapping[str, str]
) -> tuple[int, str]:
    """A pipeline run's number, and a name that says how it differs from the one before."""
    if previous is None:
        return 1, "run 1"
    before = previous.data
    changes = ["new data"] if before.tags.get("naim.data_md5") != tags["naim.data_md5"] else []
    changes += [
        f"{key.removeprefix('models.')}={value if len(value) <= _LONGEST_VALUE else '…'}"
        for key, value in settings.items()
        if before.params.get(key, value) != value[:6000]
    ]
    if settings.keys() != before.params.keys():
        changes.append("other settings")
    if before.tags.get("naim.code") != tags["naim.code"]:
        changes.append("new code")
    if more := changes[_MOST_NAMED:]:
        changes[_MOST_NAMED:] = [f"{len(more)} more"]
    number = int(before.tags.get("naim.number", 1)) + 1
    return number, f"run {number}: {', '.join(changes) or 'again'}"


def show_columns(store: Store, metrics: Sequence[str], tags: Sequence[str]) -> None:
    """Save the view that `naim ui` opens. MLflow's own has no metric."""
    columns = [f"metrics.`{key}`" for key in metrics] + [f"tags.`{key}`" for key in tags]
    view = {"selectedColumns": columns, "columnWidths": {"attributes.`Run Name`": 360}}
    store.client.set_experiment_tag(store.experiment_id, _VIEW_TAG, json.dumps(view))


def view_query(store: Store) -> str:
    """What to add to the address of the table of runs, once a view is saved."""
    is_saved = _VIEW_TAG in store.client.get_experiment(store.experiment_id).tags
    return f"&viewStateShareKey={_VIEW}" if is_saved else ""
