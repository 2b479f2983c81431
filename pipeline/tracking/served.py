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
        from pipeline.predictor.suggestions import options_from_texts
        from pipeline.table.records import parse_records

        schema, asked, options = self.model.schema, params or {}, None
        costs, panels = asked.get("costs", []), asked.get("panels", [])
        try:
            features = parse_records(model_input, schema)
            if asked.get("suggest") or len(costs) or len(panels):
                options = options_from_texts(schema.features, costs, panels)
            table = self.model.predictions(features, asked.get("level") or None, options)
        except InputError as error:  # the server passes on the message of MLflow's errors only
            raise MlflowException.invalid_parameter_value(str(error)) from None
        table["warnings"] = row_warnings(self.model, features)
        # JSON has no NaN.
        return table.astype(object).where(table.notna(), None) if options else table


mlflow.models.set_model(ServedModel())
