"""A typed table with its targets, and its Parquet file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from pipeline.disk import atomic
from pipeline.table.schema import Features, Schema
from pipeline.table.splits import Keys
from pipeline.task.base import Task
from pipeline.task.catalogue import task_from_json


class Labelled(NamedTuple):
    features: Features
    targets: np.ndarray
    weights: np.ndarray | None = None
    # From 0 to 1. Any range of lots is a fair part to hold out: it keeps strata in proportion and
    # groups whole, and in a split by time the lowest lots are the latest rows.
    lots: np.ndarray | None = None

    def rows(self, rows: np.ndarray) -> "Labelled":
        weights, lots = (None if part is None else part[rows] for part in self[2:])
        return Labelled(self.features.rows(rows), self.targets[rows], weights, lots)


@dataclass
class Dataset:
    schema: Schema
    task: Task
    features: Features
    targets: np.ndarray
    lines: np.ndarray  # where each row stands in the file
    keys: Keys
    md5: str = ""
    notes: list[str] = field(default_factory=list)

    def labelled(self, rows: np.ndarray, hidden: np.ndarray | None = None) -> Labelled:
        return Labelled(self.features.rows(rows, hidden), self.targets[rows])

    def save(self, path: Path) -> None:
        targets = self.targets.reshape(len(self.lines), -1).T
        own = {f"#target_{i}": column for i, column in enumerate(targets)}
        own |= {"#line": self.lines} | {f"#{name}": key for name, key in self.keys.arrays().items()}
        facts = {
            "schema": self.schema.model_dump(),
            "task": self.task.to_json(),
            "categories": self.features.categories,
            "groups": {
                "group_column": self.keys.group_column,
                "group_names": self.keys.group_names,
            },
            "md5": self.md5,
        }
        table = pa.table(
            [*self.features.values.T, *own.values()],
            names=[*self.schema.features, *own],
            metadata={"naim": json.dumps(facts)},
        )
        with atomic(path) as partial:
            parquet.write_table(table, partial, compression="lz4", use_dictionary=False)

    @staticmethod
    def stored_facts(path: Path) -> Any:
        return json.loads(parquet.read_schema(path).metadata[b"naim"])

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        file, facts = parquet.ParquetFile(path), cls.stored_facts(path)
        schema, names = Schema(**facts["schema"]), file.schema_arrow.names
        columns = (np.asarray(file.reader.read_column(i)) for i in range(len(names)))
        values = np.empty((file.metadata.num_rows, len(schema.features)), order="F")
        for i in range(values.shape[1]):
            values[:, i] = next(columns)
        own: dict[str, Any] = {name[1:]: next(columns) for name in names[values.shape[1] :]}
        targets = [own.pop(name) for name in list(own) if name.startswith("target_")]
        return cls(
            schema=schema,
            task=task_from_json(facts["task"]),
            features=Features(values, {int(i): keys for i, keys in facts["categories"].items()}),
            targets=targets[0] if len(targets) == 1 else np.column_stack(targets),
            lines=own.pop("line"),
            keys=Keys(**own, **facts["groups"]),
            md5=facts["md5"],
        )
