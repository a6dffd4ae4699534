"""One WGAN-GP epoch with an LSTM critic beside the textbook loop: the same networks, one thread, in turns.

gantune changes a setting of the process's allocator, so the textbook loop is timed in a process of its own, and
again in gantune's.
"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context

import numpy as np
import torch
from machine import describe_machine

from gantune.models.base import Runtime
from gantune.models.forecasting.gan import STEPS_PER_EPOCH, GanSettings, WindowGan
from gantune.models.hardware import cpu_has_bfloat16, prepare_runtime

ROUNDS = 3
WINDOWS, STEPS, SERIES = 720, 21, 8
PLAIN = GanSettings(moment_weight=0)  # the textbook loop has no such term
SIZES = {
    "default": PLAIN,
    "paper": replace(PLAIN, gan_optimizer="rmsprop", gan_lr=5e-4, generator_units=64, critic_units=64, critic_layers=2),
}


def new_gan(settings: GanSettings, runtime: Runtime) -> WindowGan:
    windows = np.random.default_rng(0).standard_normal((WINDOWS, STEPS, SERIES))
    return WindowGan(windows, np.empty((WINDOWS, 0)), settings, runtime)


@cache
def textbook_epoch(settings: GanSettings) -> Callable[[], object]:
    """Algorithm 1 of Gulrajani and others (2017), with the penalty's second derivative from autograd."""
    gan, size = new_gan(settings, Runtime()), settings.gan_batch_size
    generator, critic, conditions = gan.generator, gan.critic, gan.conditions[:size]
    optimizer = torch.optim.Adam if settings.gan_optimizer == "adam" else torch.optim.RMSprop
    of_generator, of_critic = (optimizer(network.parameters(), settings.gan_lr) for network in (generator, critic))

    def generate() -> torch.Tensor:
        return generator(torch.randn(size, generator.noise_size), conditions)

    def epoch() -> None:
        for _ in range(STEPS_PER_EPOCH):
            for _ in range(settings.critic_steps):
                real, fake = gan.windows[torch.randint(WINDOWS, (size,))], generate().detach()
                mixed = torch.lerp(real, fake, torch.rand(size, 1, 1)).requires_grad_()
                (gradient,) = torch.autograd.grad(critic(mixed, conditions).sum(), mixed, create_graph=True)
                penalty = (gradient.flatten(1).norm(dim=1) - 1).square().mean()
                loss = critic(fake, conditions).mean() - critic(real, conditions).mean() + settings.penalty * penalty
                of_critic.zero_grad()
                loss.backward()
                of_critic.step()
            of_generator.zero_grad()
            (-critic(generate(), conditions).mean()).backward()
            of_generator.step()

    return epoch


def milliseconds(epoch: Callable[[], object]) -> float:
    start = time.perf_counter()
    epoch()
    return 1000 * (time.perf_counter() - start)


def textbook_milliseconds(settings: GanSettings) -> float:
    torch.set_num_threads(1)
    return milliseconds(textbook_epoch(settings))


def main() -> None:
    precisions = ["float32", "bfloat16"] if cpu_has_bfloat16() else ["float32"]
    print(f"{describe_machine()}, median of {ROUNDS} rounds")
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        for size, settings in SIZES.items():
            epochs = {name: new_gan(settings, prepare_runtime(0, name)).epochs().__next__ for name in precisions}
            epochs["beside"] = textbook_epoch(settings)
            rounds = [
                {name: milliseconds(epoch) for name, epoch in epochs.items()}
                | {"plain": apart.submit(textbook_milliseconds, settings).result()}
                for _ in range(1 + ROUNDS)
            ]
            median = {name: statistics.median(times[name] for times in rounds[1:]) for name in rounds[0]}
            for name in precisions:
                plain, beside, tuned = median["plain"], median["beside"], median[name]
                print(
                    f"{size:7} {name:9} plain {plain:5.0f} ms  gantune {tuned:5.0f} ms  {plain / tuned:.2f}x"
                    f"  ({beside / tuned:.2f}x if the plain loop has the allocator setting too)"
                )


if __name__ == "__main__":
    main()
