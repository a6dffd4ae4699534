"""gantune from Python. Each function imports what it needs, so that the light ones stay quick."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from .cluster.submitted import check_data_arrived
from .errors import UserError, counted
from .files import read_csv, write_table
from .printing import print_comparison, print_notes
from .progress import Progress
from .search.folder import RunFolder

if TYPE_CHECKING:
    from .search.config_file import Changes, ConfigSource
    from .search.estimate import Plan
    from .search.experiment import Experiment
    from .search.newer_prices import PriceSource
    from .search.status import Status

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]
STORED_TABLES = (
    *(f"{name}.csv" for name in ("trials", "validation", "results", "summary")),
    *(f"{name}.parquet" for name in ("data", "curves", "predictions", "trajectories", "validation_losses")),
)


def run(
    config: "ConfigSource",
    data: "PriceSource | None" = None,
    *,
    out: PathLike | None = None,
    set: "Changes" = (),
    redo: Names = (),
    address: str | None = None,
    quiet: bool = False,
) -> "Run":
    """Search, retrain the winners and write the report. Calling it again resumes.

    Args:
        config: a built-in name, a YAML file or a dict.
        data: a DataFrame, file or folder that replaces `data.source`.
        out: the run folder; by default `runs/<name>`.
        set: config keys to change, such as `{"search.trials": 20}`.
        redo: models whose stored results are deleted first.
        address: a Ray cluster to join; by default a private Ray starts on this machine.

    Raises:
        UserError: the config or the data cannot be used.
        RunIncomplete: the run was stopped, or an asset has no result.
    """
    progress = Progress(quiet)
    experiment, folder = _prepare(config, data, set, progress, out, resuming=True)
    from .search.pipeline import search

    progress.note(
        f"Searching {counted(len(experiment.spaces), 'model')} for {counted(len(experiment.assets), 'asset')}: "
        f"{counted(experiment.trial_count, 'trial')}, in {folder.path}"
    )
    tables = search(experiment, folder, _names(redo), address, progress)
    print_comparison(progress.console, tables)
    progress.note(f"Report: {folder.path / 'report.html'}")
    return Run(folder.path)


def plan(
    config: "ConfigSource", data: "PriceSource | None" = None, *, set: "Changes" = (), quiet: bool = False
) -> "Plan":
    """Check the config and the data, count the trials and estimate the time. Nothing is stored."""
    experiment, _ = _prepare(config, data, set, Progress(quiet))
    from .search.estimate import estimate

    return estimate(experiment)


def load(folder: PathLike, plugins: Sequence[PathLike] | PathLike = ()) -> "Run":
    """Open a run folder, without Ray. No stored code is run: a plug-in's models need it named in `plugins`."""
    if plugins:
        from .search.plugins import load_plugins

        load_plugins([os.fspath(name) for name in ([plugins] if isinstance(plugins, str | os.PathLike) else plugins)])
    return Run(folder)


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _prepare(
    config: "ConfigSource",
    data: "PriceSource | None",
    changes: "Changes",
    progress: Progress,
    out: PathLike | None = None,
    resuming: bool = False,
) -> tuple["Experiment", RunFolder]:
    from .data.loading import as_frame
    from .search.config_file import read_config

    frame = as_frame(data)
    request = read_config(config, changes, data if frame is None else None, frame is not None)
    from .search.preparation import prepare

    check_data_arrived(request.config.data.source)
    folder = RunFolder(out or request.folder)
    experiment = prepare(request.config, frame, folder if resuming else None)
    for line in request.notes:
        progress.note(line)
    print_notes(progress.console, experiment.dataset, experiment.skipped)
    return experiment, folder


class Run:
    """A run folder's tables, and the verbs of the command line."""

    def __init__(self, folder: PathLike) -> None:
        self._folder = RunFolder.open(folder)
        self.folder: Path = self._folder.path

    def __repr__(self) -> str:
        return f"gantune.load({str(self.folder)!r})"

    @property
    def info(self) -> dict[str, Any]:
        return self._folder.read_info()

    @property
    def config(self) -> dict[str, Any]:
        return self._folder.read_config().as_dict()

    @property
    def prices(self) -> pd.DataFrame:
        return self._folder.read_prices()

    @property
    def trials(self) -> pd.DataFrame:
        return self._table("trials.csv")

    @property
    def curves(self) -> pd.DataFrame:
        return self._table("curves.parquet")

    @property
    def validation(self) -> pd.DataFrame:
        return self._table("validation.csv")

    @property
    def results(self) -> pd.DataFrame:
        return self._table("results.csv")

    @property
    def summary(self) -> pd.DataFrame:
        return self._table("summary.csv")

    @property
    def predictions(self) -> pd.DataFrame:
        return self._table("predictions.parquet")

    @property
    def trajectories(self) -> pd.DataFrame:
        return self._table("trajectories.parquet")

    @property
    def recommended(self) -> dict[str, str]:
        return self.info["recommended"]

    def _table(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        if not path.exists():
            why = "a refit has no test period" if "refit_of" in self.info else f"the run is {self._folder.state()}"
            raise UserError(f"{self.folder} has no {name}: {why}.")
        return read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)

    def _output(self, out: PathLike | None) -> Path | None:
        file = None if out is None else Path(out).expanduser()
        if file and any(file.resolve().is_relative_to(self.folder / name) for name in STORED_TABLES):
            raise UserError(f"{file} belongs to the run. Choose another name for the output.")
        return file

    def status(self) -> "Status":
        from .search.status import read_status

        return read_status(self._folder)

    def report(self) -> Path:
        """Rebuild the tables and the report from what is stored."""
        from .search.conclusion import rebuild

        rebuild(RunFolder(self.folder))
        return self.folder / "report.html"

    def forecast(
        self,
        assets: Names | None = None,
        model: str | None = None,
        data: "PriceSource | None" = None,
        *,
        out: PathLike | None = None,
        set: "Changes" = (),
    ) -> pd.DataFrame:
        """The next period for each asset, from its recommended model unless `model` names another.

        `data` holds newer prices to continue from, without retraining. `out` is a CSV or Parquet file to write.
        """
        from .search.trained import TrainedModels

        models = TrainedModels(RunFolder(self.folder))
        chosen = models.choose(assets, model)
        table = models.forecast(chosen, models.prices(list(chosen), data, set))
        if file := self._output(out):
            write_table(file, table)
        return table

    def simulate(
        self,
        assets: Names | None = None,
        model: str | None = None,
        data: "PriceSource | None" = None,
        *,
        days: int,
        paths: int,
        seed: int = 0,
        drift: bool = False,
        out: PathLike | None = None,
        set: "Changes" = (),
    ) -> pd.DataFrame | None:
        """Joint paths from the last prices on: `asset, path, date, return, price`.

        The mean log return is zero unless `drift` keeps the model's own. With `out`, the paths are streamed
        to that CSV or Parquet file, and nothing is returned.
        """
        import pyarrow as pa

        from .search.scenarios import Scenarios, check_size
        from .search.trained import TrainedModels

        models, file = TrainedModels(RunFolder(self.folder)), self._output(out)
        chosen = models.choose(assets, model)
        check_size(len(chosen), days, paths, file)
        scenarios = Scenarios(models, chosen, models.prices(list(chosen), data, set), days, seed, drift)
        if file is None:
            return pa.concat_tables(scenarios.blocks(paths)).to_pandas()
        scenarios.write(paths, file)
        return None

    def refit(
        self,
        data: "PriceSource | None" = None,
        *,
        out: PathLike,
        set: "Changes" = (),
        address: str | None = None,
        quiet: bool = False,
    ) -> "Run":
        """Train the same winners on all rows, newer ones included, in a new folder."""
        from .search.refit import refit

        refit(RunFolder(self.folder), RunFolder(out), data, set, address, Progress(quiet))
        return Run(out)
