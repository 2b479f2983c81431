"""The registered model, as `mlflow models serve` and `mlflow.pyfunc.load_model` run it."""

from pathlib import Path
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException


class ServedModel(mlflow.pyfunc.PythonModel):
    def load_context(self, context: Any) -> None:
        # Not at the top: packaging runs this file too, and has no use for torch.
        from pipeline.model.storage import load_model

        self.model = load_model(Path(context.artifacts["model"]))

    # MLflow would turn an annotation into a signature, and enforce it.
    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        from pipeline.errors import InputError
        from pipeline.predictor.drift import row_warnings
        from pipeline.table.records import parse_records

        try:
            features = parse_records(model_input, self.model.schema)
        except InputError as error:  # the server passes on the message of MLflow's errors only
            raise MlflowException.invalid_parameter_value(str(error)) from None
        table = self.model.predictions(features)
        table["warnings"] = row_warnings(self.model, features)
        return table


mlflow.models.set_model(ServedModel())
