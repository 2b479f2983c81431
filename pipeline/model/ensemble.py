"""Training several recipes, and joining them by how well they answer for rows they left out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from pipeline.model.network import NAIM
from pipeline.model.training import Trained
from pipeline.model.validation import Validation
from pipeline.settings.model import RecipeName

_ROUNDS = 100
_PRIOR_ROWS = 1.0  # each recipe starts with the votes of so many rows
_LEAST_SHARE = 0.05  # below this, a recipe is not worth its time in prediction


class Candidate(NamedTuple):
    trained: Trained
    distribution: np.ndarray  # for the validation's views


def train_ensemble(
    recipes: Sequence[RecipeName],
    train: Callable[[RecipeName], Trained],
    validation: Validation | None,
) -> Trained:
    """One network with the members of all useful recipes, and the leading recipe's history."""
    if validation is None:
        return _joined([train(name) for name in recipes], np.ones((len(recipes), 2)))
    candidates = _climb(recipes, train, validation)
    shares = _shares(candidates, validation)
    useful = np.flatnonzero(shares.max(1) >= _LEAST_SHARE)
    return _joined([candidates[i].trained for i in useful], shares[useful])


def _climb(
    recipes: Sequence[RecipeName], train: Callable[[RecipeName], Trained], validation: Validation
) -> list[Candidate]:
    """Go on to a sharper recipe only while each does better on whole rows than the one before."""
    candidates: list[Candidate] = []
    least_loss = np.inf
    for name in recipes:
        trained = train(name)
        candidates.append(Candidate(trained, validation.watching(trained.network)()))
        loss = validation.losses(candidates[-1].distribution)[0].sum()
        if loss > least_loss:
            break
        least_loss = loss
    return candidates


def _shares(candidates: Sequence[Candidate], validation: Validation) -> np.ndarray:
    """The likeliest mixture, by EM: [recipes, 2], for rows with the usual gaps and with many."""
    views, head = validation.views, validation.head
    sparseness = candidates[0].trained.network.sparseness(views.values)
    kinds = np.stack([1 - sparseness, sparseness])  # [2, views]
    each = np.stack([candidate.distribution for candidate in candidates]) + 1e-30
    wanted = torch.from_numpy(head.wanted(views.targets).T)
    shares = np.full((len(candidates), 2), 1 / len(candidates))
    for _ in range(_ROUNDS):
        mixture = np.einsum("rv,rvo->vo", shares @ kinds, each)
        outcomes = head.completed(wanted, torch.from_numpy(np.log(mixture).T)[None])
        ratios = outcomes.reshape(wanted.shape).numpy().T / mixture
        credit = np.einsum("rvo,vo->rv", each, ratios) * views.weights
        votes = shares * (credit @ kinds.T) + _PRIOR_ROWS
        shares = votes / votes.sum(0)
    return shares


def _joined(parts: Sequence[Trained], shares: np.ndarray) -> Trained:
    leader = parts[int(shares[:, 0].argmax())]
    each_member = shares.repeat(leader.network.size.members, axis=0)
    return leader._replace(network=NAIM.joined([part.network for part in parts], each_member))
