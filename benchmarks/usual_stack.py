"""The search of `whole_search.py`, as it is usually set up.

Plain PyTorch, a Tuner for each asset, OptunaSearch, ASHA, reused actors and Tune's MLflow callback. The model, the
space and the validation noise are gantune's, and it borrows gantune's quick metrics. It reports 12 times in a trial,
and spends no time on calibrating its draws.

python benchmarks/usual_stack.py search FOLDER     reads FOLDER/task.pickle, and writes FOLDER/winners.json
python benchmarks/usual_stack.py score FOLDER      trains the winners again, and prints their precise CRPS
"""

import json
import os
import pickle
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from plain_fingan import BATCH, WINDOW, Discriminator, Generator, Predictor, update
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from gantune.cluster.connect import connected
from gantune.evaluation.outcome import Outcome
from gantune.evaluation.registry import score
from gantune.models.fingan import even_noise

NOISE, QUICK_DRAWS, PRECISE_DRAWS = 2, 24, 1000


class SteadyGenerator(Generator):
    """The plain generator adds its Gaussian noise in validation too, which would blur this search's scores."""

    def forward(self, window: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        inputs = torch.cat([window, z[:, None].expand(-1, WINDOW, -1)], dim=-1)
        hidden = self.norm(self.lstm(inputs)[0][:, -1])
        if self.training:
            hidden = hidden + 0.1 * torch.randn_like(hidden)
        return self.head(hidden + self.skip(inputs[:, -1]))


class Training:
    def __init__(self, config: dict, returns: np.ndarray, training_rows: int) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(config["seed"])
        self.config, self.center, self.scale = config, returns[:training_rows].mean(), returns[:training_rows].std()
        series = torch.tensor((returns - self.center) / self.scale, dtype=torch.float32)
        examples = series.unfold(0, WINDOW + 1, 1)[:, :, None]
        self.training, self.validation = examples[: training_rows - WINDOW], examples[training_rows - WINDOW :]
        self.actual, self.usual_size = returns[training_rows:], series[:training_rows].abs().mean()
        self.g, self.d, self.p = SteadyGenerator(NOISE, config["generator_units"]), Discriminator(16), Predictor(8)
        adam = partial(torch.optim.Adam, betas=(0.0, 0.9))
        self.g_opt = adam(self.g.parameters(), config["generator_lr"], amsgrad=True)
        self.d_opt, self.p_opt = adam(self.d.parameters(), config["discriminator_lr"]), adam(self.p.parameters(), 5e-4)
        self.g_mean, self.p_mean = (AveragedModel(net, use_buffers=True).eval() for net in (self.g, self.p))
        self.steps = 0

    def unit(self, window: torch.Tensor) -> torch.Tensor:
        return 0.4 + 0.6 / self.usual_size * window.abs().mean(dim=1)

    def step(self, window: torch.Tensor, target: torch.Tensor) -> list[float]:
        g, d, unit, rows = self.g, self.d, self.unit(window), len(window)
        past, real = window / unit[:, None], target / unit
        with torch.no_grad():
            fake = g(past, torch.randn(rows, NOISE))
        mix = torch.lerp(real, fake, torch.rand_like(real)).requires_grad_()
        slope = torch.autograd.grad(d(past, mix).sum(), mix, create_graph=True)[0]
        on_real, on_fake = d(past, real), d(past, fake)
        d_loss = (on_real - 1).square().mean() + on_fake.square().mean() + 1e-5 * on_real.square().mean()
        d_loss = update(d_loss + (slope.abs() - 1).clamp(min=0).square().mean(), d, self.d_opt)

        one, other = g(past.repeat(2, 1, 1), torch.randn(2 * rows, NOISE)).chunk(2)
        crps = ((one - real).abs() + (other - real).abs() - (one - other).abs()).mean() / 2
        g_loss = update((d(past, one) - 1).square().mean() + self.config["aux_weight"] * crps, g, self.g_opt)

        mixed = torch.where(torch.rand_like(target) < 0.2, unit * one.detach(), target)
        p_loss = update((self.p(window) - mixed).abs().mean(), self.p, self.p_opt)
        self.steps += 1
        for mean, net in ((self.g_mean, g), (self.p_mean, self.p)):
            mean.multi_avg_fn = get_ema_multi_avg_fn(min(0.98, self.steps / (self.steps + 4)))
            mean.update_parameters(net)
        return [g_loss, d_loss, p_loss]

    def epochs(self, count: int) -> Iterator[tuple[int, dict[str, float]]]:
        for epoch in range(1, count + 1):
            order = torch.randperm(len(self.training))
            batches = self.training[torch.cat([order, order[: -len(order) % BATCH]])].split(BATCH)
            losses = np.mean([self.step(batch[:, :-1], batch[:, -1]) for batch in batches], axis=0)
            yield epoch, dict(zip(("loss_generator", "loss_discriminator", "loss_predictor"), losses, strict=True))

    @torch.inference_mode()
    def validate(self, noise: np.ndarray, metrics: list[str]) -> dict[str, float]:
        window, (days, count, _) = self.validation[:, :-1], noise.shape
        unit = self.unit(window)
        past = (window / unit[:, None]).repeat_interleave(count, 0)
        chunks = zip(past.split(1024), torch.tensor(noise, dtype=torch.float32).flatten(0, 1).split(1024), strict=True)
        draws = (unit * torch.cat([self.g_mean(*chunk) for chunk in chunks]).view(days, count)).numpy()
        draws, point = (self.center + self.scale * each for each in (draws, self.p_mean(window)[:, 0].numpy()))
        spread = {"draws": np.sort(draws), "stratified": count == QUICK_DRAWS, "trajectories": draws[:, :8].T}
        return score(Outcome(self.actual, point, self.center, self.scale, **spread), metrics)[0]


def trial(config: dict, task: dict, asset: str) -> None:
    from ray import tune

    config = config | {"seed": int(config["generator_lr"] * 1e9) + task["seed"]}
    training, best = Training(config, *task["assets"][asset]), {"best_crps": np.inf}
    noise = even_noise((len(training.actual), QUICK_DRAWS, NOISE), np.random.default_rng(task["seed"]))
    for epoch, losses in training.epochs(task["epochs"]):
        if epoch % (task["epochs"] // 12) == 0:
            scores = training.validate(noise, task["metrics"])
            if scores["crps"] < best["best_crps"]:
                best = {"best_crps": scores["crps"], "best_epoch": epoch}
            tune.report({"epoch": epoch, "seed": config["seed"]} | losses | scores | best)


def search(task: dict, folder: Path) -> None:
    os.chdir(folder)
    winners = {}
    with connected():
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search.optuna import OptunaSearch

        space = {
            name: tune.choice(axis) if isinstance(axis, list) else tune.loguniform(axis["low"], axis["high"])
            for name, axis in task["space"].items()
        }
        for number, asset in enumerate(task["assets"]):
            settings = tune.TuneConfig(
                metric="best_crps",
                mode="min",
                num_samples=task["trials"],
                search_alg=OptunaSearch(points_to_evaluate=[task["defaults"]], seed=100 * task["seed"] + number),
                scheduler=ASHAScheduler(
                    "epoch", max_t=task["epochs"], grace_period=task["epochs"] // 6, reduction_factor=3
                ),
                max_concurrent_trials=os.cpu_count(),
                reuse_actors=True,
            )
            mlflow = MLflowLoggerCallback(f"sqlite:///{folder / 'mlflow.db'}", experiment_name=asset)
            results = tune.Tuner(
                tune.with_parameters(trial, task=task, asset=asset),
                param_space=space,
                tune_config=settings,
                run_config=tune.RunConfig(asset, str(folder), callbacks=[mlflow], verbose=0),
            ).fit()
            assert not results.errors, results.errors[0]
            best = results.get_best_result()
            facts = {name: best.metrics[name] for name in ("seed", "best_epoch")}
            winners[asset] = best.config | facts | {"all_epochs": sum(each.metrics["epoch"] for each in results)}
        (folder / "winners.json").write_text(json.dumps(winners))


def score_winners(task: dict, folder: Path) -> None:
    scores = {}
    for asset, winner in json.loads((folder / "winners.json").read_text()).items():
        training = Training(winner, *task["assets"][asset])
        list(training.epochs(winner["best_epoch"]))
        noise = np.random.default_rng(0).standard_normal((len(training.actual), PRECISE_DRAWS, NOISE))
        scores[asset] = training.validate(noise, ["crps"])["crps"]
    print(json.dumps(scores))


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    {"search": search, "score": score_winners}[sys.argv[1]](pickle.loads((folder / "task.pickle").read_bytes()), folder)
