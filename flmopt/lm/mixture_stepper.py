"""A mixture's steps. Each part steps in its own way, and the mixer joins their scores."""

from collections.abc import Sequence
from functools import reduce
from itertools import islice

import numpy as np

from flmopt.kernels import Floats
from flmopt.lm.component import Member
from flmopt.lm.mixer import Mixer
from flmopt.lm.steps import Lookups, Next, Stepper, Steps


def mixture_stepper(
    lookups: Lookups, members: Sequence[Member], mixer: Mixer, parameters: Sequence[Floats]
) -> Stepper:
    """`parameters` has those of each part, then the mixer's."""
    weights, by_cache = mixer.split(parameters[-1])
    parts = [part for member in members for part in member]
    owners = [number for number, member in enumerate(members) for _ in member]
    own = zip([*parts, *mixer.caches], [*parameters[:-1], *by_cache], strict=True)
    steppers = [component.stepper(lookups, values) for component, values in own]
    scorers, mix = [each.scores for each in steppers], mixer.stepper(lookups, weights, owners)
    height = len(parts) + 2 * len(mixer.caches)

    def scores(steps: Steps) -> Floats:
        rows = np.concatenate([score(steps) for score in scorers])
        return mix(steps.found, rows.reshape(height, -1))

    def distribution(after: Next) -> Floats:
        # A member's weight is what the mixer gives to a step that only this member predicts.
        alone = np.zeros((height, len(members)))
        alone[np.arange(len(parts)), owners] = 1
        shares = mix(after.found[:, :1].repeat(len(members), axis=1), alone)
        p, spread = np.zeros(1), (each.distribution(after) for each in steppers)
        for share, member in zip(shares, members, strict=True):
            p = p + reduce(np.multiply, islice(spread, len(member)), share)
        added = list(spread)  # by the caches
        return np.asarray(sum(added, p) * (1 / (1 + sum(own.sum() for own in added))))

    return Stepper(scores, distribution)
