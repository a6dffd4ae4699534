"""The `data:` section of a config."""

import re
import unicodedata
from collections import Counter
from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

BUILT_IN_SOURCES = ("ecb", "arch", "yahoo")


class DataSettings(BaseModel):
    """Which prices to use, and how to read them where a file leaves room for doubt."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    source: str | None = Field(default=None, description="ecb, arch, yahoo, or a file or folder of your own.")
    assets: list[str] | None = Field(
        default=None, min_length=1, description="The series to model; by default, all usable ones in the source."
    )
    inputs: list[str] | None = Field(
        default=None, min_length=1, description="The series that task `levels` reads; by default, the assets."
    )
    start: date | None = Field(default=None, description="The first day to use.")
    end: date | None = Field(default=None, description="The last day to use, inclusive.")
    values: Literal["prices", "returns"] = Field(
        default="prices", description="What the numbers are. Returns are plain log returns, never percent."
    )
    columns: dict[Literal["date", "time", "asset", "value"], str] = Field(
        default_factory=dict,
        description="Which column holds the date, time, asset or value, by heading or by position from 1.",
    )
    date_format: str | None = Field(
        default=None, description="How dates are written, such as %d/%m/%Y; by default, as the whole column shows."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark; by default, as the whole table shows."
    )
    outliers: Literal["keep", "drop", "iqr"] = Field(
        default="keep",
        description="Keep every row, drop likely bad ticks, or filter training rows by interquartile range.",
    )
    filled: Literal["drop", "keep"] = Field(
        default="drop",
        description="What to do with weekends and holidays that the provider filled with the last price.",
    )

    @field_validator("start", "end", mode="before")
    @classmethod
    def _year_comes_first(cls, day: object) -> object:
        if not isinstance(day, str | int):
            return day
        if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([ T]00:00(:00)?)?", str(day).strip()):
            return date(*map(int, parts.groups()[:3]))
        raise ValueError("write it as year-month-day, such as 2020-01-31")

    @field_validator("assets", "inputs", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, names: object) -> object:
        return [names] if isinstance(names, str | int) else names

    @field_validator("assets", "inputs")
    @classmethod
    def _names_differ(cls, names: list[str] | None) -> list[str] | None:
        names = names and [unicodedata.normalize("NFC", name) for name in names]  # as headings are
        repeated = [name for name, count in Counter(names or []).items() if count > 1]
        if repeated:
            raise ValueError(f"'{repeated[0]}' is listed twice; list each series once")
        return names

    @field_validator("columns", mode="before")
    @classmethod
    def _one_column_is_the_value(cls, columns: object) -> object:
        return {"value": columns} if isinstance(columns, str | int) else columns or {}

    @field_validator("date_format")
    @classmethod
    def _format_has_codes(cls, text: str | None) -> str | None:
        if text is not None and "%" not in text:
            raise ValueError("write it with strftime codes, such as %d/%m/%Y or %m/%d/%Y")
        return text

    @model_validator(mode="after")
    def _start_precedes_end(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"start ({self.start}) is after end ({self.end}); swap them")
        return self
