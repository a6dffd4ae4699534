"""The last step of a run: tables, verdicts and the report, all from the journal."""

from dataclasses import replace

from ..errors import UserError
from ..evaluation.report.build import write_report
from ..evaluation.summary import summarise
from ..evaluation.tables import RunTables
from ..files import write_csv
from .folder import RunFolder
from .views import run_tables, write_tables


def rebuild(folder: RunFolder) -> None:
    with folder.locked():
        info = folder.read_info()
        if "refit_of" in info:
            raise UserError(
                f"{folder.path} is a refit, which has no test period to report on. Use the run it came from."
            )
        if info["state"] == "running":
            raise UserError(f"The run in {folder.path} is not finished. Resume it with the same command.")
        conclude(folder)


def conclude(folder: RunFolder) -> RunTables:
    """Write the tables and the report from the journal."""
    tables = run_tables(folder)
    write_tables(folder, tables)
    summary = summarise(tables)
    write_csv(folder.path / "summary.csv", summary)
    chosen = summary[summary["recommended"]]
    outcome = {
        "state": "incomplete" if assets_without_result(tables) else "complete",
        "recommended": dict(zip(chosen["asset"], chosen["model"], strict=True)),
    }
    tables = replace(tables, summary=summary, info=tables.info | outcome)
    write_report(tables, folder.path)
    folder.update_info(**outcome)
    return tables


def assets_without_result(tables: RunTables) -> list[str]:
    """Those for which every searched model failed, or every baseline did if none was searched."""
    wanted = [label for label in tables.models if label not in tables.baselines] or tables.baselines
    results = tables.results
    solved = set(results.loc[(results["state"] == "complete") & results["model"].isin(wanted), "asset"])
    return [asset for asset in tables.assets if asset not in solved]
