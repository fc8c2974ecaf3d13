"""What passes between the judge and a kernel. Here the kernel's end is a thread."""

import collections
import copy
import operator
import os
import threading
from contextlib import suppress
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from assignment2.running.values import Values
from assignment2.running.wire import ConnectionLost, JudgeWire, KernelWire
from assignment2.transitions import Configuration, configuration
from assignment2.treebank import sentence

KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.fractions()
DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes()
LEAVES = KEYS | st.floats() | arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0))
LEAVES |= DTYPES.flatmap(arrays.from_dtype) | st.builds(range, st.integers(0, 9))
LEAVES |= st.sampled_from([configuration(3, [0, 2], [(2, 1, "det")]), sentence("a b", [2, 0])])
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.lists(inner).map(collections.deque)
        | st.dictionaries(KEYS, inner)
    ),
    max_leaves=12,
)
HERE = []


def run_here():
    """The judge can name only a module's function, so a test leaves its own in HERE."""
    return HERE.pop()


@pytest.fixture(scope="module")
def connect():
    def connect():
        (kernel_in, judge_out), (judge_in, kernel_out) = os.pipe(), os.pipe()
        kernel = KernelWire(os.fdopen(kernel_in, "rb"), os.fdopen(kernel_out, "wb"))

        def serve():
            with suppress(EOFError, ConnectionLost):
                kernel.serve()

        threading.Thread(target=serve, daemon=True).start()
        return JudgeWire(os.fdopen(judge_in, "rb"), os.fdopen(judge_out, "wb")), kernel

    return connect


def remote(judge, value):
    HERE.append(value)
    return judge.call(run_here)


@pytest.fixture(scope="module")
def judge(connect):
    return connect()[0]


@given(VALUES)
def test_a_value_comes_back_as_it_went(judge, value):
    assert repr(remote(judge, copy.deepcopy)(value)) == repr(value)


def test_an_answer_changes_its_arguments_as_it_would_in_one_process(judge):
    def change(config, table, items, words, notify):
        config.stack.append(config.buffer.popleft())
        table[0] = 7
        items["a"].append(notify(config))
        words.heads[0] = 9
        return config

    found = []
    for function in (change, remote(judge, change)):
        config, table, inner, words = Configuration(2), np.zeros((2, 2)), [], sentence("a", [0])
        result = function(config, table[:, 1], {"a": inner}, words, lambda c, own=config: c is own)
        found.append(repr((result is config, config, table, inner, words)))
    assert found[0] == found[1]


def test_any_other_value_equals_nothing_and_shows_no_attribute(judge):
    unknown = remote(judge, mock.ANY)
    assert unknown != 1 and repr(unknown) == "<ANY>"
    assert not hasattr(remote(judge, mock.Mock()), "all")
    with mock.patch.object(judge, "allows_attributes", True):
        pointer = mock.Mock(__array_interface__={"data": (8, False)}, size=3)
        assert remote(judge, pointer).size == 3
        assert not hasattr(remote(judge, pointer), "__array_interface__")


@pytest.mark.parametrize("dtype", ["|O8", "O,O", "T"])
def test_bytes_from_the_kernel_never_become_pointers(dtype):
    with pytest.raises((ValueError, TypeError)):
        Values(1).decode({"array": [1, [dtype, [1], bytes(range(16))]]})


def test_the_kernel_may_call_only_what_it_was_given(connect):
    for function, argument in [(exec, "1"), (operator.call, "a function")]:
        judge, kernel = connect()
        with pytest.raises(ConnectionLost):
            remote(judge, lambda k=kernel, f=function, a=argument: k.call(f, a))()


def test_what_would_not_be_the_same_in_the_kernel_is_not_sent(judge):
    with pytest.raises(TypeError, match="cannot pass this Point"):
        remote(judge, len)(collections.namedtuple("Point", "x")(1))
