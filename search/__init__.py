"""Config, studies, Ray Tune, MLflow, the final stage and the run folder."""
