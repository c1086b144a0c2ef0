"""A mixture's steps. Each part steps in its own way, and the mixer joins their scores."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, islice

import numpy as np

from flmopt.kernels import Floats
from flmopt.lm.component import Member
from flmopt.lm.lookups import Lookups
from flmopt.lm.mixer import Mixer
from flmopt.lm.steps import Next, Program, Stepper


def mixture_stepper(
    lookups: Lookups, members: Sequence[Member], mixer: Mixer, parameters: Sequence[Floats]
) -> Stepper:
    """`parameters` has those of each part, then the mixer's."""
    weights, by_cache = mixer.split(parameters[-1])
    parts = [part for member in members for part in member]
    owners = [number for number, member in enumerate(members) for _ in member]
    own = zip([*parts, *mixer.caches], [*parameters[:-1], *by_cache], strict=True)
    steppers = [component.stepper(lookups, values) for component, values in own]
    widths = [1] * len(parts) + [2] * len(mixer.caches)
    programs = [Program.of(lookups, x.scores, n) for x, n in zip(steppers, widths, strict=True)]
    *rows, height = accumulate((program.height for program in programs), initial=1)
    mix = Program.of(lookups, mixer.stage(lookups, weights, owners, rows))
    # A member's weight is what the mixer gives to a step that only this member predicts.
    alone = np.zeros((height, len(members)))
    alone[rows[: len(parts)], owners] = 1

    def distribution(after: Next) -> Floats:
        found = after.batch.found[:, :1].repeat(len(members), axis=1)
        shares = mix.on(after.batch._replace(found=found), alone.copy())[0]
        p, spread = np.zeros(1), (each.distribution(after) for each in steppers)
        for share, member in zip(shares, members, strict=True):
            p = p + reduce(np.multiply, islice(spread, len(member)), share)
        added = list(spread)  # by the caches
        return np.asarray(sum(added, p) * (1 / (1 + sum(own.sum() for own in added))))

    return Stepper(reduce(Program.after, programs, mix), distribution)
