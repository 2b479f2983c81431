"""Whatever a caller passes as X, as a DataFrame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from pipeline.errors import InputError
from pipeline.table.schema import Schema


def has_names(X: Any) -> bool:
    columns = getattr(X, "columns", ())
    return len(columns) > 0 and any(isinstance(name, str) for name in columns)


def as_frame(X: Any, fitting: bool = False) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, pd.Series) and any(isinstance(name, str) for name in X.index):
        X = X.to_dict()
    if isinstance(X, Mapping) and not issparse(X):
        if any(map(pd.api.types.is_list_like, X.values())):
            return pd.DataFrame(X)
        X = [X]
    if isinstance(X, list | tuple) and len(X) and all(isinstance(row, Mapping) for row in X):
        return pd.DataFrame(list(X), dtype=object)  # so that no row changes another's type
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=int(fitting))
    return pd.DataFrame(array, copy=False)


def with_names(X: Any, schema: Schema, by_name: bool, estimator: str) -> pd.DataFrame:
    """Columns are matched by name if both tables have names, or else by position."""
    frame = as_frame(X)
    if by_name and has_names(frame):
        return frame
    names = schema.features if frame.shape[1] == len(schema.features) else list(schema.columns)
    if frame.shape[1] != len(names):
        raise InputError(
            f"X has {frame.shape[1]} features, but {estimator} is expecting "
            f"{len(names)} features as input."
        )
    if set(map(str, frame.columns)) == set(names):  # numbered columns, perhaps reordered
        return frame
    return frame.set_axis(names, axis=1)
