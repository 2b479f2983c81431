"""Training several recipes, and joining them by how well they answer for rows they left out."""

from collections.abc import Callable, Sequence

import numpy as np

from pipeline.model.network import NAIM
from pipeline.model.recipes import RECIPES
from pipeline.model.training import Trained
from pipeline.model.validation import Validation
from pipeline.settings.model import RecipeName

_VOTES = 10


def train_ensemble(
    recipes: Sequence[RecipeName],
    train: Callable[[RecipeName], Trained],
    validation: Validation | None,
) -> Trained:
    """One network with the members of all useful recipes, and the leading recipe's history."""
    if validation is None:
        sure = [name for name in recipes if RECIPES[name].after not in recipes]
        return _joined([train(name) for name in sure], np.ones((len(sure), 2)))

    trained, answers = [], []
    losses: dict[RecipeName, float] = {}
    for name in recipes:
        before = RECIPES[name].after
        if before in losses and losses[before] > min(losses.values()):
            continue
        trained.append(train(name))
        answers.append(validation.head.answers(validation.watching(trained[-1].network)()))
        losses[name] = validation.task_loss(answers[-1][validation.whole], validation.whole)
    views = validation.whole, validation.masked
    votes = np.column_stack([_votes(np.stack(answers), validation, each) for each in views])
    useful = np.flatnonzero(votes.any(1))
    return _joined([trained[i] for i in useful], votes[useful])


def thinned(ensemble: NAIM, members: int) -> NAIM:
    """For speed, a recipe with under half of the votes keeps that much fewer of its `members`."""
    votes = np.array(ensemble.size.shares[::members])
    counts = np.ceil(members * (2 * votes.max(1) / _VOTES).clip(max=1) - 1e-9).astype(int)
    recipes = np.arange(len(votes)).repeat(counts)
    # Each recipe goes on where the last one ended, so that no fold is left out more than others.
    kept = recipes * members + np.arange(len(recipes)) % members
    return ensemble.part(kept.tolist()).with_facts(
        shares=(votes / counts[:, None])[recipes].tolist()
    )


def _votes(answers: np.ndarray, validation: Validation, views: slice) -> np.ndarray:
    """Each vote goes to the recipe that then most improves the mean of `answers`, which is
    [recipes, views, width]. With few votes, a recipe that adds little gets none and is dropped."""
    answers = answers[:, views]
    votes, total = np.zeros(len(answers)), np.zeros(answers.shape[1:])
    for count in range(1, _VOTES + 1):
        losses = [validation.task_loss((total + own) / count, views) for own in answers]
        best = int(np.argmin(losses))
        votes[best] += 1
        total += answers[best]
    return votes


def _joined(parts: Sequence[Trained], shares: np.ndarray) -> Trained:
    leader = parts[int(shares[:, 0].argmax())]
    each_member = shares.repeat(leader.network.size.members, axis=0)
    return leader._replace(network=NAIM.joined([part.network for part in parts], each_member))
