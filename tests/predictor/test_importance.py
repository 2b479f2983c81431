"""On a model whose use of each feature is known."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import special

from pipeline.predictor import importance
from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import Encoding
from pipeline.predictor.held_out import Choices
from pipeline.table.inference import infer_schema
from pipeline.table.splits import Keys
from pipeline.task.classification import Classification
from pipeline.task.dataset import Dataset
from pipeline.task.intervals import Design


@dataclass(frozen=True, kw_only=True, eq=False)
class Known(Predictor):
    """x0 matters most. x1 and x2 are twins, of which either will do. The rest is ignored."""

    asked: list[int] = field(default_factory=list)

    def answer(self, values):
        self.asked.append(len(values))
        seen = np.isfinite(values[:, :3])
        first, *twins = np.where(seen, values[:, :3], 0).T
        odds = 2 * first + sum(twins) / seen[:, 1:].sum(1).clip(1)
        return special.expit(np.c_[-odds, odds].astype(float))


def worth(features, rows=600, relabel=lambda labels: labels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, features))).add_prefix("x")
    table["x2"] = table["x1"]
    labels = (rng.random(rows) < special.expit(2 * table["x0"] + table["x1"])).to_numpy(int)
    schema, task = infer_schema(table, {}), Classification(np.arange(2))
    dataset = Dataset(schema, task, schema.parse(table), labels, np.arange(rows), Keys())
    encoding = Encoding.learn(dataset.features, "quantile")
    model = Known(schema=schema, task=task, encoding=encoding, choices=Choices())
    folds = np.arange(rows) % 5
    tested = [
        importance.Tested(model, np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(5)
    ]
    dataset = replace(dataset, targets=relabel(labels))
    return importance.worth_of_features(dataset, tested, model, Design()), sum(model.asked)


def test_one_twin_is_kept_though_each_alone_looks_useless():
    found, _ = worth(8)
    assert found.rows == 600 and next(iter(found.by_feature)) == "x0"
    assert found.by_feature["x1"].score == found.by_feature["x2"].score == 0
    assert found.ranking[0] == "x0" and found.ranking[1] in ("x1", "x2")
    assert found.by_kept[2].score == 0 and found.by_kept[1].interval.high < 0


def test_outcomes_do_not_choose_the_order():
    assert worth(8, relabel=lambda labels: 1 - labels)[0].ranking == worth(8)[0].ranking


def test_a_wider_table_takes_no_more_passes():
    (_, narrow), (found, wide) = worth(100, rows=200), worth(2000, rows=200)
    assert wide <= 1.05 * narrow
    assert found.ranking[0] == "x0" and len(found.ranking) == 2000
