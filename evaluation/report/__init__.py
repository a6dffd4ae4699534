"""The HTML report, and its tables as CSV and LaTeX."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..tables import RunTables


def write_report(tables: "RunTables", folder: Path) -> list[Path]:
    """Write `report.html` and `tables/` into `folder`, and return the files, `report.html` first.

    With many assets, `report.html` is an index, and each asset has a page under `report/`.
    """
    from .pages import write_pages

    return write_pages(tables, Path(folder))
