"""The registered model, as `mlflow models serve` and `mlflow.pyfunc.load_model` run it."""

from pathlib import Path
from typing import Any

import mlflow
import pandas as pd


class ServedModel(mlflow.pyfunc.PythonModel):  # type: ignore[misc, name-defined]
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        # Not at the top: packaging runs this file too, and has no use for torch.
        from pipeline.model.storage import load_model

        self.model = load_model(Path(context.artifacts["model"]))

    def predict(self, context: Any, model_input: Any, params: Any = None) -> pd.DataFrame:
        from pipeline.table.records import parse_records

        return self.model.predictions(parse_records(model_input, self.model.schema))


mlflow.models.set_model(ServedModel())
