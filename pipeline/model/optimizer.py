"""AdamW, optionally Muon for the head's hidden layers, and a moving average of the weights."""

import copy
import math

import torch
from torch import Tensor, nn

from pipeline.model import operations
from pipeline.model.objective import Objective
from pipeline.settings.model import ModelSettings

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.99, 1e-8
_RISE = 0.1  # the share of a one-cycle schedule in which the rate rises
_MUON_PACE = 0.2  # a typical weight's step over the rate, as under Adam


class Optimizer:
    """Makes all weights and gradients views of a few `states`, so that a step is a few operations.

    The first state is Adam's. Each matrix that Muon trains has one of its own. `averaged` is a
    twin of the module whose weights are the moving average.
    """

    def __init__(self, module: Objective, settings: ModelSettings, total_steps: int) -> None:
        self.settings, self.total_steps = settings, total_steps
        self.averaged = copy.deepcopy(module).requires_grad_(False)
        twins = dict(zip(module.parameters(), self.averaged.parameters(), strict=True))
        hidden = [*module.network.hidden] if settings.optimizer == "muon" else []
        matrices = {layer.get_parameter("weight"): None for layer in hidden}
        self.states = [_state([own for own in twins if own not in matrices], twins)]
        self.states += [_state([own], twins).view(5, *own.shape) for own in matrices]
        self.averages = [state[4] for state in self.states]
        self.last_bias = module.network.head.bias.data
        self.first_logits = self.last_bias.clone()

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
        operations.adam_step(self.states[0], rates)
        # It decays towards where it began. Towards zero, it would raise the risk of a rare class.
        self.last_bias.add_(self.first_logits, alpha=1 - rates.shrink)
        for state in self.states[1:]:
            pace = _MUON_PACE * math.sqrt(max(state.shape[2:]))
            operations.muon_step(state, rates._replace(step_size=rate * pace))


def _state(group: list[nn.Parameter], twins: dict[nn.Parameter, nn.Parameter]) -> Tensor:
    """[5, weights]: the weights, their gradient, its mean and mean square, and their average."""
    weights = torch.cat([own.detach().flatten() for own in group])
    zeros = torch.zeros_like(weights)
    state = torch.stack([weights, zeros, zeros, zeros, weights])
    for own, part in zip(group, state.split([own.numel() for own in group], dim=1), strict=True):
        own.data, own.grad, twins[own].data = (part[row].view_as(own) for row in (0, 1, 4))
    return state


def _one_cycle(progress: float) -> float:
    if progress < _RISE:
        return progress / _RISE
    return (1 + math.cos(math.pi * (progress - _RISE) / (1 - _RISE))) / 2
