"""A plug-in metric: how narrow the 90% forecast interval is, and how often the return stays inside it."""

import numpy as np

import gantune


@gantune.register_metric("interval", tasks=["returns"], every_trial=True)
def interval_score(outcome: gantune.Outcome) -> float:
    """The interval's width, plus 20 times any overshoot (Gneiting and Raftery, 2007). Lower is better."""
    if outcome.draws is None:
        raise gantune.Undefined("the model gives no distribution")
    low, high = np.quantile(outcome.draws, [0.05, 0.95], axis=1)
    overshoot = np.maximum(low - outcome.actual, 0) + np.maximum(outcome.actual - high, 0)
    return float(np.mean(high - low + 20 * overshoot))
