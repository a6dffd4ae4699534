"""Series of known laws for the tasks `levels` and `volatility`, and one model trained on them."""

import numpy as np
import pandas as pd
from small_runs import experiment_on

from gantune.models.hardware import prepare_runtime
from gantune.models.registry import find_model

SMALL_GAN = {"gan_epochs": 1, "gan_batch_size": 8, "critic_units": 4, "generator_units": 4}


def dated(columns, start="2015-01-01"):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.bdate_range(start, periods=len(frame), name="date"))


def lead_and_lag(rows=300, lag=2, seed=0):
    """`follower` repeats 0.8 of each of `leader`'s changes `lag` rows later, so the best RMSE is 0.6 of no change's."""
    shocks = np.random.default_rng(seed).standard_normal((3, rows + lag))
    changes = {
        "follower": 0.8 * shocks[0, :-lag] + 0.6 * shocks[1, lag:],
        "leader": shocks[0, lag:],
        "bystander": shocks[2, lag:],
    }
    return 500 + dated(changes).cumsum()


def problems(prices, task, **options):
    """The first asset's rows to fit on, and its test rows."""
    experiment = experiment_on(prices, task=task, task_options=options)
    return experiment.problems(experiment.assets[0], "final")


def trained(task, name, problem, epochs=1, seed=0, **settings):
    spec = find_model(task, name)
    fits = spec.shared_fits(settings)
    shared = {key: fit.run([problem], prepare_runtime(seed, "float32"))[0] for key, fit in fits.items()}
    model = spec.build(settings, prepare_runtime(seed, "float32"))
    model.start(problem, shared)
    for _ in zip(range(epochs), model.epochs(), strict=False):
        pass
    model.settle()
    return model


def forecast(model, problem):
    return model.predict(problem, problem.origins, 0, True).point


def rmse(model, problem):
    return np.sqrt(np.mean((forecast(model, problem) - problem.target[problem.origins]) ** 2))
