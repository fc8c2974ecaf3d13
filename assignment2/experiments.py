"""Running a few conditions on the same seeds, and reporting how they differ."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from assignment2 import plots


def run_experiment(
    conditions: Mapping[str, Callable[[int], float]], seeds: Iterable[int] = range(3)
) -> dict[str, list[float]]:
    """Call each condition with each seed, then print, plot and return the scores.

    The first condition is the control. The standard error is the standard deviation of the
    differences from the control, over the square root of their number.
    """
    if len(conditions) < 2 or len(seeds := list(seeds)) < 2:
        print("An experiment needs at least two conditions, and at least two seeds.")
        return {}
    scores = {}
    for name, run in conditions.items():
        scores[name] = own = [float(run(seed)) for seed in seeds]
        print(f"{name}: mean {np.mean(own):.2f}; by seed, {', '.join(f'{x:.2f}' for x in own)}")
    control, *others = scores
    for name in others:
        gains = np.subtract(scores[name], scores[control])
        error = gains.std(ddof=1) / len(gains) ** 0.5
        print(f"{name} minus {control}: {gains.mean():+.2f}, with a standard error of {error:.2f}")
    plots.by_seed(scores)
    return scores
