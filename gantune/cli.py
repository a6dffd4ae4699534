"""The command line. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from .errors import RunIncomplete, UserError, unknown

app = typer.Typer(
    help="Search GAN-plus-predictor models for each of your assets, and learn whether they beat GARCH.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Config = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file, or a name from `gantune configs`.")]
Folder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Data = Annotated[str | None, typer.Option(metavar="PATH", help="A price file or folder, in place of data.source.")]
Newer = Annotated[str | None, typer.Option(metavar="PATH", help="Newer prices to continue from.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a config key; repeatable.")
]
Assets = Annotated[list[str] | None, typer.Option("--asset", help="Repeatable. Default: all.")]
Model = Annotated[str | None, typer.Option(help="Default: each asset's recommended model.")]
Address = Annotated[str | None, typer.Option(metavar="RAY_ADDRESS", help="Join this Ray cluster.")]
Plugins = Annotated[list[str] | None, typer.Option("--plugin", metavar="FILE", help="A plug-in that the run used.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def run(
    config: Config,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/<name>.")] = None,
    data: Data = None,
    redo: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Start this model afresh.")] = None,
    address: Address = None,
    changes: Changes = None,
) -> None:
    """Search, retrain the winners and write the report. Running it again resumes."""
    from . import api

    api.run(config, data, out=out, set=changes or (), redo=redo or (), address=address)


@app.command()
def plan(config: Config, data: Data = None, changes: Changes = None) -> None:
    """Check the config and data, count the trials and estimate the time."""
    from . import api
    from .printing import print_table
    from .progress import plain_console

    estimate, console = api.plan(config, data, set=changes or ()), plain_console()
    print_table(console, estimate.models.assign(seconds=estimate.models["seconds"].round().astype(int)))
    minutes = estimate.seconds / 60
    length = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{max(1, round(minutes))} min"
    console.print(f"{estimate.trials:,} trials: about {length} on this machine's CPUs, {estimate.slots} at a time.")


@app.command()
def configs(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the built-in configs, or print one to edit."""
    from .configs import built_in_configs

    texts = {key: path.read_text(encoding="utf-8") for key, path in built_in_configs().items()}
    if name is None:
        for key, text in texts.items():
            print(f"{key:18}{text.splitlines()[0].removeprefix('# ')}")
    elif name in texts:
        print(texts[name], end="")
    else:
        raise unknown("config", name, texts)


@app.command()
def status(folder: Folder) -> None:
    """Show progress, failures with their reasons, and the best so far. Works during a run."""
    from .api import load
    from .printing import MOST_ROWS, print_table
    from .progress import plain_console

    found, console = load(folder).status(), plain_console()
    console.print(f"{folder}: {found.state}, {found.done:,} of {found.budget:,} trials done.")
    print_table(console, found.studies.rename(columns={"best": f"best {found.objective}"}), 2 * MOST_ROWS)
    if len(found.failures):
        console.print("\nFailures:")
        print_table(console, found.failures, MOST_ROWS)
    if found.state == "interrupted":
        console.print("The command that started it resumes it.")


@app.command()
def report(folder: Folder) -> None:
    """Rebuild the report from what is stored."""
    from .api import load

    print(f"Report: {load(folder).report()}")


@app.command()
def ui(folder: Folder, port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI for this run, on loopback."""
    from .search.folder import RunFolder
    from .search.local_store import ui_command, ui_page

    command, variables = ui_command(opened := RunFolder.open(folder), port)
    print(f"The MLflow UI will be at {ui_page(opened, port)} in a few seconds. Ctrl-C stops it.", flush=True)
    os.execve(command[0], command, os.environ | variables)


@app.command()
def fetch(
    folder: Annotated[str, typer.Argument(metavar="RUN", help="The run folder, as the job's log names it.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: runs/<its name>.")] = None,
    address: Annotated[str | None, typer.Option(metavar="URL", help="As for `ray job submit`.")] = None,
) -> None:
    """Copy a submitted job's run folder from the cluster to this machine."""
    from .cluster.fetch import fetch

    out = out or Path("runs", Path(folder).name)
    fetch(folder, out, address)
    print(f"The run is in {out}")


@app.command()
def describe(
    path: Annotated[str, typer.Argument(metavar="PATH")], as_json: Json = False, changes: Changes = None
) -> None:
    """Show what is read from a price file, and its statistics."""
    from .evaluation.describe import describe
    from .inspection import read_prices
    from .printing import print_description, print_notes
    from .progress import plain_console

    dataset = read_prices(path, changes or (), positive=False)
    print_notes(plain_console(stderr=as_json), dataset, dataset.skipped)
    print_description(describe(dataset.prices), as_json)


@app.command()
def evaluate(
    real: Annotated[str, typer.Argument(metavar="REAL", help="A price file.")],
    synthetic: Annotated[
        Path, typer.Argument(metavar="SYNTHETIC", help="Paths from `simulate`, or a column for each.")
    ],
    assets: Assets = None,
    as_json: Json = False,
    changes: Changes = None,
) -> None:
    """Score anyone's synthetic paths against real prices."""
    from .inspection import read_prices, score_paths
    from .printing import print_evaluation, print_notes
    from .progress import plain_console

    dataset = read_prices(real, changes or (), positive=True)
    print_notes(plain_console(stderr=as_json), dataset, dataset.skipped)
    print_evaluation(score_paths(dataset, synthetic, assets or ()), as_json)


@app.command()
def forecast(
    folder: Folder,
    assets: Assets = None,
    model: Model = None,
    data: Newer = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a .csv or .parquet file.")] = None,
    plugins: Plugins = None,
    changes: Changes = None,
) -> None:
    """Forecast the next period: point, quantiles, VaR and ES."""
    from .api import load
    from .printing import print_forecast

    print_forecast(load(folder, plugins or ()).forecast(assets, model, data, out=out, set=changes or ()))


@app.command()
def simulate(
    folder: Folder,
    days: Annotated[int, typer.Option(help="Steps in each path, on the asset's own calendar.")],
    paths: Annotated[int, typer.Option(help="Paths for each asset.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    assets: Assets = None,
    model: Model = None,
    seed: int = 0,
    drift: Annotated[bool, typer.Option("--drift", help="Keep the model's fitted mean return.")] = False,
    data: Newer = None,
    plugins: Plugins = None,
    changes: Changes = None,
) -> None:
    """Simulate joint price paths from the last prices on."""
    from .api import load

    load(folder, plugins or ()).simulate(
        assets, model, data, days=days, paths=paths, seed=seed, drift=drift, out=out, set=changes or ()
    )
    print(f"Wrote {paths:,} paths of {days:,} steps for each asset to {out}")


@app.command()
def refit(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new folder.")],
    data: Newer = None,
    address: Address = None,
    plugins: Plugins = None,
    changes: Changes = None,
) -> None:
    """Train the winners again on all rows, with no search."""
    from .api import load

    refitted = load(folder, plugins or ()).refit(data, out=out, set=changes or (), address=address)
    print(f"Refitted models: {refitted.folder}")


def main() -> None:
    # Sweeping the libraries' objects for cycles, as they load and again at exit, took a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="gantune")
    except (UserError, RunIncomplete, OSError) as error:
        print(f"Error: {error}" if not isinstance(error, RunIncomplete) else error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
