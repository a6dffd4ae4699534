"""neuralforecast's side of auto_lstm.py, which runs this in that library's environment, beside a `job.json`."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.auto import AutoLSTM
from neuralforecast.common._base_auto import RayOptions
from neuralforecast.losses.pytorch import MSE, HuberLoss
from pytorch_lightning import Callback, Trainer
from ray import tune

from gantune.cluster.connect import connected

NAMES = {
    "predictor_units": "encoder_hidden_size",
    "predictor_layers": "encoder_n_layers",
    "predictor_lr": "learning_rate",
}


class Checks(Callback):
    """AutoLSTM keeps a trial's last score and gantune its best, so every one is written down."""

    def __init__(self) -> None:
        self.file = Path("checks.csv").resolve()

    def on_validation_end(self, trainer: Trainer, model: object) -> None:
        # The winner's last training has no validation rows.
        if "ptl/val_loss" in trainer.callback_metrics and not trainer.sanity_checking:
            with self.file.open("a") as file:
                print(trainer.global_step, float(trainer.callback_metrics["ptl/val_loss"]), sep=",", file=file)


def main() -> None:
    job = json.loads(Path("job.json").read_text())
    grid = {theirs: job[ours] for ours, theirs in NAMES.items()}

    def config(choose: Callable[[str, list[float]], Any]) -> dict[str, Any]:
        return {name: choose(name, values) for name, values in grid.items()} | {
            "input_size": job["window"],
            "windows_batch_size": job["batch_size"],
            "decoder_layers": 1,
            "max_steps": job["steps"],
            "val_check_steps": job["steps_between_checks"],
            "random_seed": job["seed"],
            "callbacks": [Checks()],
            "enable_progress_bar": False,
            "enable_model_summary": False,
            "enable_checkpointing": False,
            "logger": False,
        }

    if on_ray := job["backend"] == "ray":
        # One core for each trial: by default a trial takes them all, and the next one cannot start meanwhile.
        options = RayOptions(tune.RunConfig(storage_path=str(Path.cwd()), verbose=0), cpus=1, gpus=0)
        search = {
            "config": config(lambda _, values: tune.grid_search(values)),
            "num_samples": 1,
            "ray_options": options,
        }
    else:
        sampler = optuna.samplers.GridSampler(grid, seed=job["seed"])
        search = {"config": lambda trial: config(trial.suggest_categorical), "num_samples": None, "search_alg": sampler}
    model = AutoLSTM(h=1, loss=HuberLoss(), valid_loss=MSE(), backend=job["backend"], **search)
    frame = pd.DataFrame({"unique_id": 0, "ds": range(len(job["values"])), "y": job["values"]})
    # gantune's own start of Ray, which keeps it on this machine.
    with connected(use_gpus=False) if on_ray else nullcontext():
        NeuralForecast([model], freq=1).fit(frame, val_size=job["validation_rows"])


if __name__ == "__main__":
    main()
