"""What the probe's notebook is given."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from assignment2.probing import spearman


@pytest.mark.parametrize("seed", range(5))
def test_spearman_agrees_with_scipy_when_there_are_ties(seed):
    a, b = np.random.default_rng(seed).integers(5, size=(2, 4, 12))
    assert spearman(a, b) == pytest.approx([spearmanr(x, y)[0] for x, y in zip(a, b, strict=True)])
    assert np.isnan(spearman(a[0], np.ones(12)))
