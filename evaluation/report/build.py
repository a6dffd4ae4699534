"""From sections to files."""

import json
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...files import file_name, write_text
from ..tables import RunTables
from ..verdicts import headline
from . import contents, overview
from .blocks import Block, Section, Table
from .charts import Chart
from .exports import export
from .views import AssetView, RunView

HERE = Path(__file__).parent
MOST_FOLDED_ROWS = 250


def write_report(tables: RunTables, folder: Path) -> list[Path]:
    """Write `report.html` and `tables/` into `folder`, and return the files, `report.html` first.

    With many assets, `report.html` is an index, and each asset has a page under `report/`.
    """
    run = RunView(tables)
    names, written, panels = tables.assets, [], []
    for at, name in enumerate(names):
        panel = _panel(run.asset(name))
        if run.one_file:
            panels.append(panel)
            continue
        neighbours = [(other, f"{file_name(other)}.html") for other in (names[at - 1], names[(at + 1) % len(names)])]
        written.append(folder / "report" / f"{file_name(name)}.html")
        write_text(written[-1], _render("asset.html", run, panel=panel, neighbours=neighbours))

    matrix = overview.matrix(run)
    before, after = _shown(contents.before_assets(run)), _shown(contents.after_assets(run))
    for block in (matrix, *(block for section in before + after for block in section.blocks)):
        if isinstance(block, Table) and block.file:
            written += export(block, folder / "tables")
    page = _render(
        "index.html",
        run,
        byline=overview.byline(run),
        sentences=headline(replace(tables, summary=run.summary), run.pooled),
        warnings=overview.warnings(run),
        matrix=matrix,
        before=before,
        panels=panels,
        after=after,
    )
    write_text(folder / "report.html", page)
    return [folder / "report.html", *written]


def _panel(asset: AssetView) -> dict[str, Any]:
    return {
        "name": asset.name,
        "id": file_name(asset.name),
        "first_model": asset.first_model,
        "sections": _shown(contents.for_asset(asset)),
    }


def _shown(sections: list[Section]) -> list[Section]:
    def has_content(block: Block) -> bool:
        if isinstance(block, Chart):
            return bool(block.layers or block.by_model)
        return bool(block.rows) if isinstance(block, Table) else True

    sections = [replace(section, blocks=[*filter(has_content, section.blocks)]) for section in sections]
    return [section for section in sections if section.blocks]


def _chart_json(chart: Chart) -> Markup:
    """JSON that cannot close the script element that holds it."""
    return Markup(json.dumps(chart.data(), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def _column_groups(table: Table) -> list[tuple[str, int]]:
    groups = [(group, len(list(own))) for group, own in groupby(column.group for column in table.columns)]
    return groups if any(group for group, _ in groups) else []


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"chart_json": _chart_json, "column_groups": _column_groups}
    templates.globals |= {
        "style": Markup((HERE / "report.css").read_text("utf-8")),
        "script": Markup("\n".join((HERE / name).read_text("utf-8") for name in ("charts.js", "report.js"))),
        "kind_of": lambda block: type(block).__name__,
        "most_folded_rows": MOST_FOLDED_ROWS,
    }
    return templates


def _render(template: str, run: RunView, **values: Any) -> str:
    return _templates().get_template(template).render(name=run.tables.name, models=run.models, **values)
