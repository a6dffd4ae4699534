"""Every training loop, on each device that is here.

It needs only torch and numpy, so on a bare GPU machine: `python -m unittest tests/models/test_devices.py`.
"""

import subprocess
import sys
import unittest

import numpy as np
import torch

from gantune.data.problem import Problem
from gantune.models.base import Runtime
from gantune.models.fingan import Fingan, FinganSettings
from gantune.models.forecasting.gan import GanSettings, WindowGan
from gantune.models.forecasting.predictors import LOSSES, PredictorSettings, PredictorTraining
from gantune.models.residual_gan import QUANTILE_TABLE, Examples, ResidualGan, ResidualGanSettings

ROWS, STEPS = 64, 4
NOISE = np.random.default_rng(0).standard_normal((ROWS, STEPS, 2))
DATES = np.arange(ROWS).astype("datetime64[D]")
PROBLEM = Problem("A", DATES, NOISE[:, 0], NOISE[:, 1, 0], DATES + 1, np.arange(ROWS))


def fingan(runtime):
    model = Fingan(FinganSettings(window=STEPS), runtime)
    model.start(PROBLEM, {})
    return model


def loops(runtime):
    """By name, a function that takes one step, and the averaged network that it must change."""
    torch.manual_seed(0)
    quantiles = np.linspace(-2, 2, QUANTILE_TABLE)[None]
    examples = Examples(NOISE[:, :, 0], NOISE[:, 0], NOISE[:, 1, 1], np.zeros(ROWS, np.int64), quantiles)
    residual = ResidualGan(examples, ResidualGanSettings(window=STEPS), runtime)
    columns = NOISE, NOISE[:, 0, 0], NOISE[:, 1, 1]
    predictor = PredictorTraining(columns, ROWS, LOSSES["levels", "auto"], PredictorSettings(window=STEPS), runtime)
    model = fingan(runtime)
    for name, loop, network in (
        ("fingan", model, model.generator),
        ("garch-fingan", residual, residual.average.network),
        ("predictor", predictor, predictor.average.network),
    ):
        batch = next(iter(loop.batches))
        yield name, lambda loop=loop, batch=batch: loop.step(*batch), network
    for optimizer in ("adam", "rmsprop"):
        gan = WindowGan(NOISE, NOISE[:, 0], GanSettings(gan_optimizer=optimizer, critic_steps=2), runtime)
        yield f"wgan with {optimizer}", gan.step, gan.average.network


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).cpu()


class OnTheCpu(unittest.TestCase):
    device = "cpu"

    def assert_learns(self, step, network):
        before = weights(network)
        step()
        self.assertTrue(weights(network).isfinite().all())
        self.assertFalse(weights(network).equal(before))

    def test_every_loop_trains(self):
        for name, step, network in loops(Runtime(self.device)):
            with self.subTest(name):
                self.assert_learns(step, network)

    def test_a_trained_model_forecasts_the_same_on_a_cpu(self):
        model = fingan(Runtime(self.device))
        next(model.epochs())
        model.settle()
        restored = Fingan(model.settings, Runtime())
        restored.restore(model.state())
        draws = (each.predict(PROBLEM, PROBLEM.origins[-2:], 0, precise=False).draws for each in (model, restored))
        # A GPU's recurrent layers may round to TF32.
        np.testing.assert_allclose(*draws, atol=1e-2)


@unittest.skipUnless(torch.cuda.is_available(), "needs a GPU")
class OnAGpu(OnTheCpu):
    device = "cuda"

    def test_every_step_can_be_captured_as_a_cuda_graph(self):
        for name, step, network in loops(Runtime(self.device)):
            with self.subTest(name):
                side = torch.cuda.Stream()
                side.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(side):
                    for _ in range(3):
                        step()
                torch.cuda.current_stream().wait_stream(side)
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    step()
                self.assert_learns(graph.replay, network)


class Dependencies(unittest.TestCase):
    def test_the_training_loops_import_only_torch_and_numpy(self):
        others = ["arch", "mlflow", "optuna", "pandas", "pydantic", "ray", "scipy", "sklearn", "yaml"]
        script = f"import runpy, sys; sys.modules.update(dict.fromkeys({others})); runpy.run_path({__file__!r})"
        subprocess.run([sys.executable, "-c", script], check=True)
