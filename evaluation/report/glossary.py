"""What the names in a report mean, for a reader who did not set up the run."""

from ..augmentation import COMPOSED_NAME

LOSSES = {
    "crps": "CRPS is the error of the whole forecast distribution.",
    "mse": "The squared error is that of the point forecast.",
    "qlike": "QLIKE is the error of a variance forecast, in proportion to its size.",
}
MODELS = {
    "ann": "a dense network that reads the recent past",
    "lstm-ann": "an LSTM network, followed by a dense one",
    "bilstm-ann": "a bidirectional LSTM network, followed by a dense one",
    "lstm": "an LSTM network that reads the recent past",
    "bilstm": "an LSTM network that reads the recent past in both directions",
    "fingan-lstm": "a GAN that draws the next return, with an LSTM predictor",
    "fingan-bilstm": "a GAN that draws the next return, with a bidirectional LSTM predictor",
    "garch-fingan": "a GAN that starts as filtered historical simulation and learns what that misses",
    "historical": "past returns, resampled",
    "garch": "GARCH(1,1), in which volatility follows recent squared returns",
    "gjr-garch": "GARCH in which falls and rises move volatility differently",
    "aparch": "asymmetric power GARCH",
    "fhs": "filtered historical simulation: GARCH volatility times resampled past residuals",
    "last-value": "the last known value",
    "arima": "a linear model of the series' own past",
    "svr": "support vector regression",
    "ewma": "an exponentially weighted average of squared returns",
    "har": "a regression on the volatility of the last day, week and month",
}
AUGMENTERS = {"gan": "a GAN", "wgan": "a Wasserstein GAN"}


def describe_model(name: str) -> str:
    """Empty for a plug-in's model."""
    if name in MODELS or not (parts := COMPOSED_NAME.fullmatch(name)):
        return MODELS.get(name, "")
    garch = ", with GARCH's volatility as an input" if name.startswith("garch-") else ""
    synthetic = f", also trained on windows from {AUGMENTERS[parts[2]]}" if parts[2] else ""
    return MODELS[parts[1].removeprefix("garch-")] + garch + synthetic
