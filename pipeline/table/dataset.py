"""A typed, labelled table, and its Parquet file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from pipeline.disk import atomic
from pipeline.settings.data import Cell
from pipeline.table.labels import event_class, find_class
from pipeline.table.schema import Features, Schema


class Labelled(NamedTuple):
    features: Features
    labels: np.ndarray  # positions among the classes
    weights: np.ndarray | None = None

    def rows(self, rows: np.ndarray) -> "Labelled":
        weights = None if self.weights is None else self.weights[rows]
        return Labelled(self.features.rows(rows), self.labels[rows], weights)


@dataclass
class Dataset:
    schema: Schema
    features: Features
    labels: np.ndarray  # positions in `schema.classes`
    lines: np.ndarray  # where each row stands in the file
    split_key: np.ndarray  # each row's group or time, where the split names one
    md5: str = ""
    notes: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        columns = [self.labels, self.lines, self.split_key, *self.features.values.T]
        names = ["#label", "#line", "#split_key", *self.schema.features]
        facts = {
            "schema": self.schema.model_dump(),
            "categories": self.features.categories,
            "md5": self.md5,
        }
        table = pa.table(columns, names=names, metadata={"naim": json.dumps(facts)})
        with atomic(path) as partial:
            parquet.write_table(table, partial, compression="lz4", use_dictionary=False)

    @staticmethod
    def stored_facts(path: Path) -> Any:
        return json.loads(parquet.read_schema(path).metadata[b"naim"])

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        file = parquet.ParquetFile(path)
        facts, names = cls.stored_facts(path), file.schema_arrow.names
        columns = (np.asarray(file.reader.read_column(i)) for i in range(len(names)))
        labels, lines, split_key = next(columns), next(columns), next(columns)
        values = np.empty((len(labels), len(names) - 3), order="F")
        for i, column in enumerate(columns):
            values[:, i] = column
        features = Features(values, {int(i): keys for i, keys in facts["categories"].items()})
        return cls(Schema(**facts["schema"]), features, labels, lines, split_key, facts["md5"])

    def labelled(self, rows: np.ndarray, hidden: np.ndarray | None = None) -> Labelled:
        return Labelled(self.features.rows(rows, hidden), self.labels[rows])

    def positive_class(self, label: Cell | None) -> int:
        """Of two classes, the one that precision and recall are about: by default the event."""
        if label is None:
            return event_class(self.schema.classes, np.bincount(self.labels))
        return find_class(label, self.schema.classes, "data.positive")
