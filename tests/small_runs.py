"""Small runs for tests."""

import numpy as np
import pandas as pd

from gantune.search.campaign import Campaign
from gantune.search.config_file import read_config
from gantune.search.folder import RunFolder
from gantune.search.jobs import Slot
from gantune.search.preparation import prepare
from gantune.search.recorder import Recorder
from gantune.search.resume import begin
from gantune.search.schedule import Schedule


def as_prices(returns, start="2015-01-01"):
    """Business-day prices from a dict of log returns."""
    returns = pd.DataFrame(returns)
    returns.index = pd.bdate_range(start, periods=len(returns), name="date")
    return 100 * np.exp(returns.cumsum())


def garch_returns(errors, alpha=0.1, beta=0.85, level=0.01):
    variance, returns = level**2, []
    for error in errors:
        returns.append(np.sqrt(variance) * error)
        variance = level**2 * (1 - alpha - beta) + alpha * returns[-1] ** 2 + beta * variance
    return np.array(returns)


def garch_prices(assets=("A", "B"), rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return as_prices({asset: garch_returns(rng.standard_t(6, rows) / np.sqrt(1.5)) for asset in assets})


def experiment_on(prices, **config):
    return prepare(read_config(config, frame=True).config, prices)


def drain(schedule, most_jobs=None):
    """Work through a schedule in this process, one job at a time."""
    done = 0
    while done != most_jobs and (taken := schedule.take()):
        order, shared = taken
        for result in order.job.run(Slot(), shared):
            if not schedule.report(order, result):
                break
        done += 1


def search_here(prices, path, redo=(), most_jobs=None, final_stage=True, **config):
    """The pipeline's jobs with no Ray, MLflow or report. `conclude(folder)` finishes the run."""
    experiment, folder = experiment_on(prices, **config), RunFolder(path)
    begin(folder, experiment, redo)
    recorder = Recorder(folder, experiment.trial_metrics, experiment.trial_settings, lambda record: None)
    recorder.start_trials_table()
    schedule = Schedule(folder, recorder.store)
    campaign = Campaign(experiment, folder.journal, schedule)
    if not final_stage:
        campaign.retrain = lambda *winner: None
    campaign.start()
    drain(schedule, most_jobs)
    return folder
