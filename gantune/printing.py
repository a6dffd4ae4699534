"""Tables for the terminal."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .data.calendar import show_date
from .progress import plain_console

if TYPE_CHECKING:
    from .data.loading import Dataset
    from .evaluation.tables import RunTables

MOST_ROWS = 40
MOST_ANSWER_ROWS = 200
MOST_NOTES = 10
LOG_WIDTH = 250
COMPARED = {
    "returns": ("rmse", "crps", "ks", "alpha", "beta"),
    "levels": ("rmse", "mse_scaled", "r2"),
    "volatility": ("qlike", "rmse", "r2"),
}


def cell(value: object) -> str:
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return show_date(value)
    if isinstance(value, float):
        return f"{value:,.1f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return "".join(character if character.isprintable() else " " for character in str(value))


def print_table(console: Console, frame: pd.DataFrame, most_rows: int | None = None, cure: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for name in frame:
        table.add_column(Text(str(name)), justify="right" if pd.api.types.is_numeric_dtype(frame[name]) else "left")
    for row in frame.iloc[:most_rows].itertuples(index=False):
        table.add_row(*(Text(cell(value)) for value in row))
    # Squeezed to a narrow window, numbers would lose their last digits.
    table.width = console.measure(table, options=console.options.update(width=LOG_WIDTH)).maximum
    console.print(table, crop=False)
    if most_rows and len(frame) > most_rows:
        console.print(f"... and {len(frame) - most_rows:,} more rows{f'; {cure}.' if cure else ''}")


def print_notes(console: Console, dataset: "Dataset", skipped: dict[str, str]) -> None:
    """What was read, what was skipped, and which values look wrong."""
    console.print(dataset.summary)
    suspects = [f"Check {row.asset} on {cell(row.date)}: {row.reason}" for row in dataset.suspects.itertuples()]
    for notes in ([f"Skipped {name}: {reason}" for name, reason in skipped.items()], suspects):
        for note in notes[:MOST_NOTES]:
            console.print(cell(note), style="yellow")
        if len(notes) > MOST_NOTES:
            console.print(f"... and {len(notes) - MOST_NOTES:,} more like these.")


def print_comparison(console: Console, tables: "RunTables") -> None:
    """Test scores by asset and model, or their means when there are many assets, then the verdict."""
    from .evaluation.augmentation import finding
    from .evaluation.verdicts import headline

    summary = tables.summary
    assert summary is not None
    metrics = [name for name in (*COMPARED[tables.task], "relative_loss") if name in summary]
    if len(summary) <= MOST_ROWS:
        verdict = summary["verdict"].where(summary["state"] != "failed", "failed")
        shown = summary[["asset", "model", *metrics]].assign(
            verdict=verdict, use=summary["recommended"].map({True: "*", False: ""})
        )
        console.print("\nTest scores; * is the model recommended on validation:")
    else:
        by_model = summary.groupby("model", sort=False)
        shown = by_model[metrics].mean().assign(recommended=by_model["recommended"].sum())
        for verdict in ("better", "worse"):
            shown[verdict] = (summary["verdict"] == verdict).groupby(summary["model"]).sum()
        shown = shown.reset_index()
        console.print(f"\nMean test scores over {len(tables.assets)} assets, and counts of assets:")
    print_table(console, shown.rename(columns={"relative_loss": "/ baseline"}))
    console.print("", *headline(tables), "", sep="\n")
    if found := finding(tables):
        console.print(found[0], style="bold")
        console.print(*found[1:], "", sep="\n")


def print_forecast(table: pd.DataFrame) -> None:
    """The main columns, with any flag spelt out below."""
    console = plain_console()
    print_table(
        console,
        table.drop(columns=["flag", "q25", "q75", "q01", "q99"], errors="ignore"),
        MOST_ANSWER_ROWS,
        "--out writes them all",
    )
    for row in table[table["flag"] != ""].itertuples():
        console.print(f"Check {cell(row.asset)}: {row.flag}", style="yellow")


def print_description(table: pd.DataFrame, as_json: bool) -> None:
    from .evaluation.describe import EXTENT

    if as_json:
        print(json.dumps({asset: _for_json(row) for asset, row in table.to_dict("index").items()}, indent=2))
        return
    console = plain_console()
    print_table(console, table[EXTENT].reset_index(), MOST_ANSWER_ROWS, "--json prints them all")
    console.print("\nOf the log returns:")
    print_table(console, table.drop(columns=EXTENT).reset_index(), MOST_ANSWER_ROWS, "--json prints them all")


def print_evaluation(table: pd.DataFrame, as_json: bool) -> None:
    if as_json:
        print(json.dumps([_for_json(row) for row in table.to_dict("records")], indent=2))
        return
    console = plain_console()
    print_table(console, table, MOST_ANSWER_ROWS, "--json prints them all")


def _for_json(row: dict[str, Any]) -> dict[str, Any]:
    """A date is the calendar day, and the time of day has a key of its own."""
    plain = {name: None if pd.isna(value) else value for name, value in row.items()}
    for name, value in row.items():
        if isinstance(value, pd.Timestamp):
            plain[name] = value.date().isoformat()
            if value != value.normalize():
                plain[name.replace("date", "time")] = value.time().isoformat()
    return plain
