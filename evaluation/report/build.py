"""From sections to files."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...files import file_name, write_text
from ..augmentation import finding
from ..samples import one_blas_thread
from ..tables import RunTables
from ..verdicts import headline
from . import contents, overview
from .blocks import Block, Section, Table
from .charts import Chart
from .exports import export
from .views import AssetView, Digest, RunView

HERE = Path(__file__).parent
MOST_FOLDED_ROWS = 250
FEWEST_ASSETS_FOR_A_PROCESS = 12


def write_report(tables: RunTables, folder: Path) -> list[Path]:
    """Write `report.html` and `tables/` into `folder`, and return the files, `report.html` first.

    With many assets, `report.html` is an index, and each asset has a page under `report/`.
    """
    run, panels = RunView(tables), []
    tables = replace(tables, summary=run.summary)
    if run.one_file:
        with one_blas_thread():
            for name in tables.assets:
                asset = AssetView(run, name)
                panels.append(_panel(asset))
                run.digests[name] = asset.digest()
    else:
        run.digests = _write_all_pages(tables, folder)
    written = [] if run.one_file else [_page(folder, name) for name in tables.assets]

    matrix = overview.matrix(run)
    before, after = _shown(contents.before_assets(run)), _shown(contents.after_assets(run))
    for block in (matrix, *(block for section in before + after for block in section.blocks)):
        if isinstance(block, Table) and block.file:
            written += export(block, folder / "tables")
    (verdict, *rest), found = headline(tables, run.pooled), finding(tables)
    page = _render(
        "index.html",
        run,
        byline=overview.byline(run),
        sentences=[" ".join([verdict, *found[:1]]), *found[1:], *rest],
        warnings=overview.warnings(run),
        matrix=matrix,
        before=before,
        panels=panels,
        after=after,
    )
    write_text(folder / "report.html", page)
    return [folder / "report.html", *written]


def _page(folder: Path, asset: str) -> Path:
    return folder / "report" / f"{file_name(asset)}.html"


def _write_all_pages(tables: RunTables, folder: Path) -> dict[str, Digest]:
    """The assets are shared out among the cores."""
    from joblib import Parallel, cpu_count, delayed

    names = tables.assets
    count = max(1, min(cpu_count(), len(names) // FEWEST_ASSETS_FOR_A_PROCESS))
    shares = [names[len(names) * turn // count : len(names) * (turn + 1) // count] for turn in range(count)]
    written = Parallel(count, max_nbytes=None, idle_worker_timeout=1)(
        delayed(_write_pages)(tables.rows_of(share), share, folder) for share in shares
    )
    return {name: digest for digests in written for name, digest in digests.items()}


def _write_pages(tables: RunTables, assets: list[str], folder: Path) -> dict[str, Digest]:
    run, names, digests = RunView(tables), tables.assets, {}
    with one_blas_thread():
        for at, name in enumerate(assets, names.index(assets[0])):
            asset = AssetView(run, name)
            neighbours = [(other, _page(folder, other).name) for other in (names[at - 1], names[(at + 1) % len(names)])]
            write_text(_page(folder, name), _render("asset.html", run, panel=_panel(asset), neighbours=neighbours))
            digests[name] = asset.digest()
    return digests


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
    templates.filters |= {"chart_json": _chart_json}
    templates.globals |= {
        "style": Markup((HERE / "report.css").read_text("utf-8")),
        "script": Markup("\n".join((HERE / name).read_text("utf-8") for name in ("charts.js", "report.js"))),
        "kind_of": lambda block: type(block).__name__,
        "most_folded_rows": MOST_FOLDED_ROWS,
    }
    return templates


def _render(template: str, run: RunView, **values: Any) -> str:
    return _templates().get_template(template).render(name=run.tables.name, models=run.models, **values)
