"""The checks' messages and their recorded cases."""

import pytest

from assignment2.checks import word2vec
from assignment2.checks.core import CheckFailed
from assignment2.checks.recorded import records


def test_a_failure_shows_the_smallest_input_and_both_values():
    with pytest.raises(CheckFailed, match=r"(?s)x = \[ ?\S+ +\S+ ?\]\n.*yours.*expected"):
        word2vec.softmax(lambda x: x)


def test_the_recorded_options_are_the_legal_moves(code):
    for seed in range(20):
        for record in records(seed):
            for step in range(len(record.states)):
                assert record.options(step) == code.legal_moves(record.config(step))
