"""Point forecasts for the tasks `levels` and `volatility`: predictors, augmenting GANs and baselines."""
