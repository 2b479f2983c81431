"""AdamW and a moving average of the weights, on one flat buffer."""

import copy
import math

import torch

from pipeline.model import operations
from pipeline.model.objective import Objective
from pipeline.settings.model import ModelSettings

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.99, 1e-8
_RISE = 0.1  # the share of a one-cycle schedule in which the rate rises


class Optimizer:
    """Makes all weights and gradients views of `state`, so that a step is one operation.

    `averaged` is a twin of the module whose weights are the moving average.
    """

    def __init__(self, module: Objective, settings: ModelSettings, total_steps: int) -> None:
        self.settings, self.total_steps = settings, total_steps
        self.averaged = copy.deepcopy(module).requires_grad_(False)
        weights = torch.cat([weight.detach().flatten() for weight in module.parameters()])
        zeros = torch.zeros_like(weights)
        self.state = torch.stack([weights, zeros, zeros, zeros, weights])
        self.average = self.state[4]
        parts = self.state.split([weight.numel() for weight in module.parameters()], dim=1)
        for own, twin, part in zip(
            module.parameters(), self.averaged.parameters(), parts, strict=True
        ):
            own.data, own.grad, twin.data = (part[row].view_as(own) for row in (0, 1, 4))

    def step(self, number: int, slowdown: float) -> None:
        """Take step `number`, counted from 1, and clear the gradients."""
        settings = self.settings
        rate = settings.learning_rate * slowdown
        if settings.schedule == "one_cycle":
            rate *= _one_cycle((number - 0.5) / self.total_steps)
        correction = math.sqrt(1 - _SQUARE_DECAY**number)
        steps_averaged = 1 + min(number / 10, self.total_steps / 20) * settings.average_weights
        rates = operations.AdamRates(
            l1=settings.l1,
            l2=2 * settings.l2,
            forget_mean=1 - _MEAN_DECAY,
            forget_square=1 - _SQUARE_DECAY,
            shrink=1 - rate * settings.weight_decay,
            step_size=rate * correction / (1 - _MEAN_DECAY**number),
            epsilon=_EPSILON * correction,
            forget_average=1 / steps_averaged,
        )
        operations.adam_step(self.state, rates)


def _one_cycle(progress: float) -> float:
    if progress < _RISE:
        return progress / _RISE
    return (1 + math.cos(math.pi * (progress - _RISE) / (1 - _RISE))) / 2
