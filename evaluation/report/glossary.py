"""What the names in a report mean, for a reader who did not set up the run."""

LOSSES = {
    "crps": "CRPS is the error of the whole forecast distribution.",
    "mse": "The squared error is that of the point forecast.",
    "qlike": "QLIKE is the error of a variance forecast, in proportion to its size.",
}
MODELS = {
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
