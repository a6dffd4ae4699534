"""The config's schema."""

import re
import reprlib
from datetime import date
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from ..data.settings import DataSettings
from ..errors import UserError, unknown

LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}")


def _share_or_date(value: object) -> float | date:
    if isinstance(value, date):
        return value
    if re.match(r"\d{4}-", str(value)):
        return date.fromisoformat(str(value))
    if not re.fullmatch(r"0?\.\d*[1-9]\d*", str(value)):
        raise ValueError("give a share between 0 and 1, such as 0.2, or a date, such as 2024-01-01")
    return float(str(value))


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


ShareOrDate = Annotated[float | date, BeforeValidator(_share_or_date)]
Level = Annotated[float, Field(gt=0.5, le=0.999)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class SplitSettings(Section):
    validation: ShareOrDate = Field(0.16, description="A share of each asset's rows, or the date it starts on.")
    test: ShareOrDate = Field(0.2, description="A share of each asset's rows, or the date it starts on.")

    @model_validator(mode="after")
    def _periods_are_in_order(self) -> Self:
        validation, test = self.validation, self.test
        if isinstance(validation, date) and isinstance(test, date) and validation >= test:
            raise ValueError("validation must start before test")
        if isinstance(validation, float) and isinstance(test, float) and validation + test >= 1:
            raise ValueError("the shares leave no rows for training; they must add up to less than 1")
        return self


class SearchSettings(Section):
    method: Literal["optuna", "grid", "random"] = Field("optuna", description="How trials are chosen.")
    objective: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        default_factory=list, description="The validation metric, or a list for a Pareto front."
    )
    trials: int = Field(12, ge=1, le=100_000, description="For each asset and model. A grid ignores it.")
    epochs: int = Field(60, ge=1, le=100_000, description="The most that a trial trains for.")
    prune: bool | None = Field(None, description="Stop poor trials early. Default: for `optuna`, one objective.")
    borrow: bool = Field(True, description="Under `optuna`, try the settings that won early on other assets.")
    seed: int = Field(0, ge=0, description="Every trial's seed comes from this one.")


class FinalSettings(Section):
    seeds: int = Field(3, ge=1, le=100, description="How many times each winner is retrained.")


class Resources(Section):
    cpus_per_trial: float = Field(1, gt=0, description="CPUs, and torch threads, for each trial.")
    gpus_per_trial: Literal["auto"] | Annotated[float, Field(ge=0, le=1)] = Field(
        "auto", description="A share of one GPU. `auto` shares each GPU among several trials."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="Of recurrent layers in training. `auto` is bfloat16 on CPUs that have it."
    )


class RiskSettings(Section):
    levels: Annotated[list[Level], BeforeValidator(_as_list)] = Field(
        [0.95, 0.975, 0.99], min_length=1, max_length=20, description="Confidence levels of VaR and ES."
    )

    @field_validator("levels")
    @classmethod
    def _in_order(cls, levels: list[float]) -> list[float]:
        return sorted(set(levels))


class TrackingSettings(Section):
    uri: str | None = Field(None, description="An MLflow store. Default: MLFLOW_TRACKING_URI, else the run folder.")
    experiment: str | None = Field(None, description="The MLflow experiment. Default: the config's name.")
    tags: dict[Annotated[str, Field(pattern=r"^\w[\w\- .]{0,200}$")], str] = Field(
        default_factory=dict, description="Added to every MLflow run."
    )
    register_models: bool = Field(
        False, alias="register", description="Add each asset's recommended model to MLflow's registry."
    )


class Config(Section):
    name: str = Field("run", min_length=1, max_length=200, description="Names the run folder and experiment.")
    task: Literal["returns", "levels", "volatility"] = Field("returns", description="What is forecast.")
    task_options: dict[str, Any] = Field(default_factory=dict, description="The task's own settings.")
    plugins: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        default_factory=list, description="Your own Python files, relative to the config, or modules."
    )
    data: DataSettings = Field(default_factory=DataSettings.model_construct)
    split: SplitSettings = Field(default_factory=SplitSettings.model_construct)
    models: dict[str, dict[str, Any]] = Field(
        default_factory=dict, description="Labels and search spaces. Default: the task's usual models."
    )
    search: SearchSettings = Field(default_factory=SearchSettings.model_construct)
    final: FinalSettings = Field(default_factory=FinalSettings.model_construct)
    resources: Resources = Field(default_factory=Resources.model_construct)
    risk: RiskSettings = Field(default_factory=RiskSettings.model_construct)
    tracking: TrackingSettings = Field(default_factory=TrackingSettings.model_construct)

    @field_validator("models", mode="before")
    @classmethod
    def _bare_names_take_the_default_space(cls, models: object) -> object:
        if isinstance(models, dict):
            return {label: {} if space is None else space for label, space in models.items()}
        names = [models] if isinstance(models, str) else models
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return {name: {} for name in names}
        return models

    @field_validator("models")
    @classmethod
    def _labels_are_file_names(cls, models: dict[str, Any]) -> dict[str, Any]:
        for label in models:
            if not LABEL.fullmatch(label):
                raise ValueError(f"'{label}' cannot be a label; use up to 64 letters, digits and - _ . +")
        if len({label.lower() for label in models}) < len(models):
            raise ValueError("two labels differ only in case; rename one")
        return models

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def explain(error: ValidationError, schema: type[BaseModel] | None, prefix: str = "") -> UserError:
    """The first fault that pydantic found, as a message that names the key."""
    fault = error.errors()[0]
    keys = [str(key) for key in fault["loc"] if "[" not in str(key)]
    path = ".".join(filter(None, [prefix, *keys]))
    if fault["type"] == "extra_forbidden" and schema:
        section = path.removesuffix(keys[-1]).rstrip(".")
        return unknown(f"key in `{section}`:" if section else "config key", keys[-1], _keys(schema, keys[:-1]))
    reason = fault["msg"].removeprefix("Value error, ")
    given = "" if isinstance(fault["input"], dict) else f" (it is {reprlib.repr(fault['input'])})"
    return UserError(f"Bad value for `{path}`{given}: {reason[0].lower()}{reason[1:]}.")


def _keys(schema: Any, path: list[str]) -> list[str]:
    for key in path:
        annotation = schema.model_fields[key].annotation
        schema = next(iter(get_args(annotation)), annotation)
    return [field.alias or name for name, field in schema.model_fields.items()]
