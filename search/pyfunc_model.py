"""The code of a logged MLflow model. MLflow copies this file, so its imports are absolute."""

from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

import gantune


class Forecaster(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        self.folder = context.artifacts["run"]

    def predict(self, context: Any, model_input: Any, params: Any = None) -> Any:
        return gantune.load(self.folder).forecast(data=model_input)


set_model(Forecaster())
