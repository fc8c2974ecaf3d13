"""The values that pass between the judge and a kernel, as JSON and raw bytes. Nothing is pickled.

Only the types in `_KINDS` travel. A value that can change in place is numbered when it first
crosses. If it crosses again during the same call, the other side's copy is brought up to date, so
an answer can change its arguments just as it would in one process.
"""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import fields
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from numbers import Integral, Rational, Real
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from assignment2.transitions import Buffer, Configuration
from assignment2.treebank import Sentence

_PLAIN = {type(None), bool, int, float, str}
_SLOTS = Configuration.__slots__
_COLUMNS = attrgetter(*(column.name for column in fields(Sentence)))


class _ValueType(NamedTuple):
    """How to split a value of one type into parts that can be sent, and how to rebuild it."""

    take_apart: Callable[[Any], Sequence[Any]]
    put_together: Callable[[list[Any]], Any]
    #: Makes the first value like the second, in place. None if values of this kind never change.
    update: Callable[[Any, Any], object] | None = None


def _refill(old: list[Any], new: list[Any]) -> None:
    old[:] = new


def _array_parts(array: Any) -> Sequence[Any]:
    array = np.asarray(array)
    if array.dtype.hasobject:
        return "O", array.shape, tuple(array.flat)
    return array.dtype.str, array.shape, array.tobytes()


def _array(parts: list[Any]) -> np.ndarray:
    dtype, shape, content = parts
    if dtype == "O":
        return np.fromiter(content, object).reshape(shape)
    return np.frombuffer(content, str(dtype)).reshape(shape).copy()  # this refuses pointers


def _update_array(old: np.ndarray, new: np.ndarray) -> None:
    if old.shape != new.shape:
        old.resize(new.shape)
    if old.tobytes() != new.tobytes():  # it may be read-only
        old[...] = new


def _tensor(parts: list[Any]) -> Any:
    import torch

    return torch.from_numpy(_array(parts[1:])).requires_grad_(bool(parts[0]))


def _update_tensor(old: Any, new: Any) -> None:
    if old.shape == new.shape:
        _update_array(old.numpy(force=True), new.numpy(force=True))
    else:
        old.data = new.data


def _usual(rng: np.random.Generator) -> np.random.PCG64:
    """Return a generator's PCG64, and refuse any other kind of generator."""
    if not isinstance(rng.bit_generator, np.random.PCG64):
        raise TypeError("only a generator from np.random.default_rng can be passed")
    return rng.bit_generator


def _generator(parts: list[Any]) -> np.random.Generator:
    rng = np.random.default_rng(parts[0]["state"]["state"])
    rng.bit_generator.state = parts[0]
    return rng


def _set_slots(config: Configuration, values: Sequence[Any]) -> Configuration:
    for name, value in zip(_SLOTS, values, strict=True):
        setattr(config, name, value)
    return config


_KINDS: dict[str, _ValueType] = {
    "list": _ValueType(list, list, _refill),
    "set": _ValueType(list, set, lambda old, new: (old.clear(), old.update(new))),
    "dict": _ValueType(
        lambda d: [*d.items()], dict, lambda old, new: (old.clear(), old.update(new))
    ),
    "deque": _ValueType(list, deque, lambda old, new: (old.clear(), old.extend(new))),
    "Buffer": _ValueType(list, Buffer, lambda old, new: (old.clear(), old.extend(new))),
    "frozenset": _ValueType(list, frozenset),
    "range": _ValueType(attrgetter("start", "stop", "step"), lambda parts: range(*parts)),
    "complex": _ValueType(attrgetter("real", "imag"), lambda parts: complex(*parts)),
    "Fraction": _ValueType(Fraction.as_integer_ratio, lambda parts: Fraction(*parts)),
    "Decimal": _ValueType(lambda number: [str(number)], lambda parts: Decimal(*parts)),
    "scalar": _ValueType(_array_parts, lambda parts: _array(parts)[()]),
    "array": _ValueType(_array_parts, _array, _update_array),
    "tensor": _ValueType(
        lambda tensor: [tensor.requires_grad, *_array_parts(tensor.numpy(force=True))],
        _tensor,
        _update_tensor,
    ),
    "Generator": _ValueType(
        lambda rng: [_usual(rng).state],
        _generator,
        lambda old, new: setattr(old.bit_generator, "state", new.bit_generator.state),
    ),
    "Configuration": _ValueType(
        attrgetter(*_SLOTS),
        lambda parts: _set_slots(Configuration.__new__(Configuration), parts),
        lambda old, new: _set_slots(old, attrgetter(*_SLOTS)(new)),
    ),
    "Sentence": _ValueType(
        lambda sentence: [*map(tuple, _COLUMNS(sentence))],  # as flat rows, which is quickest
        lambda parts: Sentence(*map(list, parts)),
        lambda old, new: [*map(_refill, _COLUMNS(old), _COLUMNS(new))],
    ),
}
_CLASSES = list, set, dict, deque, Buffer, frozenset, range, complex, Fraction, Decimal
_NAMES: dict[type, str] = {cls: cls.__name__ for cls in (*_CLASSES, Configuration, Sentence)}
_NAMES |= {np.ndarray: "array", np.random.Generator: "Generator"}


def _name_of(cls: type) -> str | None:
    if name := _NAMES.get(cls):
        return name
    if cls is getattr(sys.modules.get("torch"), "Tensor", None):
        return "tensor"
    return "scalar" if issubclass(cls, np.generic) else None


def as_listed_type(value: Any) -> Any:
    """Convert a number, string, tuple or bytes of some other class to the plain built-in one."""
    plain: dict[type, Callable[[Any], Any]] = {Integral: int, Rational: Fraction, Real: float}
    plain |= {str: str.__str__, tuple: tuple, bytes: bytes}
    return next((make(value) for cls, make in plain.items() if isinstance(value, cls)), value)


def _are_rows(items: Sequence[Any], row: type) -> bool:
    """True if every item is a `row` of plain values.

    A Configuration is mostly such rows, so they get a fast path.
    """
    return set(map(type, items)) == {row} and _PLAIN.issuperset(map(type, chain(*items)))


class Values:
    """One side's encoder and decoder. A tuple travels as a JSON list, and other types by name.

    `sign` is 1 on one side and -1 on the other, so that they never give two values the same number.
    """

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self._shared: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}

    def forget_shared(self) -> None:
        """Forget which values have crossed, at the end of a call."""
        self._shared.clear()
        self._numbers.clear()

    def kind_of(self, value: Any) -> str | None:
        """Return the key in `_KINDS` that a value travels as, or None if there is none."""
        return _name_of(type(value))

    def encode_other(self, value: Any) -> Any:
        """Encode a value whose type is not in `_KINDS`."""
        raise NotImplementedError

    def decode_other(self, number: int, parts: Any) -> Any:
        raise NotImplementedError

    def _share(self, value: Any, number: int) -> int:
        self._shared[number], self._numbers[id(value)] = value, number
        return number

    def _encode_all(self, items: Sequence[Any]) -> list[Any]:
        if _PLAIN.issuperset(map(type, items)):
            return list(items)
        return list(map(list if _are_rows(items, tuple) else self.encode, items))

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN or type(value) is bytes:
            return value
        if type(value) is tuple:
            return self._encode_all(value)
        if not (name := self.kind_of(value)):
            return self.encode_other(value)
        kind, number = _KINDS[name], self._numbers.get(id(value), 0)
        if kind.update and not number:
            number = self._share(value, self._sign * (len(self._shared) + 1))
        return {name: [number, self._encode_all(kind.take_apart(value))]}

    def _decode_all(self, nodes: list[Any]) -> list[Any]:
        if _PLAIN.issuperset(map(type, nodes)):
            return nodes
        return list(map(tuple if _are_rows(nodes, list) else self.decode, nodes))

    def decode(self, node: Any) -> Any:
        if type(node) is list:
            return tuple(self._decode_all(node))
        if type(node) is not dict:
            return node
        ((name, (number, parts)),) = node.items()
        if not (kind := _KINDS.get(name)):
            return self.decode_other(number, parts)
        value = kind.put_together(self._decode_all(parts))
        if kind.update and self.kind_of(old := self._shared.get(number)) == name:
            kind.update(old, value)
            return old
        if kind.update:
            self._share(value, number)
        return value


def nearest_kind(value: Any) -> str | None:
    """Return the kind of a value's nearest listed base class: "dict" for a defaultdict."""
    return next(filter(None, map(_name_of, type(value).__mro__)), None)
