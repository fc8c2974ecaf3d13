"""Calls between the judge and a kernel. The judge takes nothing that comes back on trust.

The judge may call any function in the kernel. The kernel may only call back a function that the
judge has passed to it in this test. A value that cannot travel stays where it is, and the other
side gets a `Remote`, which equals nothing else.
"""

import builtins
import io
import json
import operator
import pkgutil
import struct
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partialmethod
from typing import IO, Any

from assignment2.checks.core import Kind, Mistake, Runaway, as_mistake
from assignment2.running.values import Values, as_listed_type, nearest_kind

_LARGEST_MB, _MOST_PRINTED = 200, 2**16
_SIZES = struct.Struct("QQ")
_CALL = "_operator:call"
#: The operations that a Remote supports. Comparison is not one, or the kernel could decide a test.
_SPECIAL = {"__call__": operator.call, "__getitem__": operator.getitem, "__iter__": iter}
_SPECIAL |= {"__len__": len, "__next__": next}
_ERRORS: dict[str, Any] = {
    name: cls
    for name, cls in (vars(builtins) | {"Runaway": Runaway}).items()
    if isinstance(cls, type) and issubclass(cls, BaseException) and "Group" not in name
}


class ConnectionLost(BaseException):
    """The other side has gone, or sent nonsense. It is not an Exception, so no check catches it."""


class Remote:
    """A proxy for an object on the other side."""

    __slots__ = ("_wire", "_node", "__name__")

    def __init__(self, wire: "Wire", node: Any) -> None:
        self._wire, self._node, self.__name__ = wire, node, type(self).__name__

    def _call_there(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        return self._wire.call(function, self, *arguments, **options)

    def __getattr__(self, name: str) -> Any:
        # NumPy would take an address in memory from `__array_interface__`.
        if name.startswith("_") or not self._wire.allows_attributes:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._call_there(getattr, name)

    def __repr__(self) -> str:
        return str(self._call_there(repr)) if self._wire.sign > 0 else self.__name__


@cache
def _remote_class(name: str, special: tuple[str, ...]) -> type:
    methods = {each: partialmethod(Remote._call_there, _SPECIAL[each]) for each in special}
    return type(name, (Remote,), {"__slots__": (), **methods})


def _error_fields(error: BaseException) -> list[Any]:
    base = next(cls for cls in type(error).__mro__ if _ERRORS.get(cls.__name__) is cls)
    return [type(error).__name__, base.__name__, str(error)[:_MOST_PRINTED]]


def _error_like(name: str, base: str, text: str) -> Any:
    """Return an exception that has the other side's class name and text, and a built-in base."""
    cls: Any = type(name, (_ERRORS[base],), {"__str__": lambda _: str(text)})
    return cls.__new__(cls, text)


class Wire(Values):
    """One end of the connection. Its two subclasses say what that side gives and accepts."""

    #: Whether the public attributes and methods of the other side's objects can be used.
    allows_attributes = False
    #: While True, text from the other side is dropped, because it could quote a hidden input.
    is_hidden = False

    def __init__(self, reader: IO[bytes], writer: IO[bytes], sign: int) -> None:
        super().__init__(sign)
        self._reader, self._writer, self.sign, self._depth = reader, writer, sign, 0
        #: The objects that the other side has a Remote for, by their ids.
        self.lent: dict[int, Any] = {}

    def _send(self, *message: Any) -> None:
        raw = bytearray()

        def place(content: bytes) -> dict[str, Any]:
            raw.extend(content)
            return {"raw": [len(raw) - len(content), len(raw)]}

        text = json.dumps(message, default=place, check_circular=False).encode()
        try:
            self._writer.write(_SIZES.pack(len(text), len(raw)) + text + raw)
            self._writer.flush()
        except OSError:
            raise ConnectionLost from EOFError()

    def _receive(self) -> list[Any]:
        if len(header := self._reader.read(_SIZES.size)) < _SIZES.size:
            raise EOFError
        if sum(sizes := _SIZES.unpack(header)) > _LARGEST_MB * 2**20:
            raise ValueError("too large")
        text, raw = map(self._reader.read, sizes)

        def hook(node: dict[str, Any]) -> Any:
            return raw[slice(*node["raw"])] if "raw" in node else node

        return list(json.loads(text, object_hook=hook if b'"raw"' in text else None))

    def lend(self, value: Any, name: str, special: list[str]) -> Any:
        """Keep a value here, and encode a reference to it. The number's sign says whose it is."""
        if isinstance(value, Remote):
            return value._node
        self.lent[id(value)] = value
        return {"remote": [self.sign * id(value), [name, special]]}

    def decode_other(self, number: int, parts: Any) -> Any:
        if self.sign * number > 0:
            return self.lent[abs(number)]
        cls = _remote_class("object" if self.is_hidden else parts[0], tuple(parts[1]))
        return cls(self, {"remote": [number, parts]})

    def perform(self, function: str, arguments: Any, options: Any) -> tuple[Any, str]:
        """Carry out the other side's call. Return its result or its error, and what it printed."""
        raise NotImplementedError

    def rebuild_error(self, function: str, fields: Any) -> BaseException:
        """Return the exception to raise here for an error on the other side."""
        raise NotImplementedError

    def _answer(self, function: str, nodes: Any) -> None:
        """Carry out one call and send the reply, with the arguments if the call changed them."""
        given = self.decode(nodes)
        outcome, printed = self.perform(function, given[0], dict(given[1]))
        afterwards = self.encode(given)
        self._send(*outcome, None if afterwards == nodes else afterwards, printed)

    def call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        """Call a module's function on the other side, and answer its calls until it returns."""
        name = f"{function.__module__}:{function.__qualname__}"
        self._depth += 1
        try:
            self._send("call", name, self.encode((arguments, tuple(options.items()))))
            result, error, printed = self._reply(name)
        finally:
            self._depth -= 1
            if not self._depth and self.sign > 0:
                self.forget_shared()
        sys.stdout.write(printed)
        if error:
            raise error
        return result

    def _reply(self, function: str) -> tuple[Any, BaseException | None, str]:
        try:
            while (message := self._receive())[0] == "call":
                self._answer(*message[1:])
            kind, content, afterwards, printed = message
            result = self.decode(content) if kind == "value" else None
            self.decode(afterwards)
            error = None if kind == "value" else self.rebuild_error(function, content)
            return result, error, str(printed)
        except Exception as cause:
            raise ConnectionLost from cause


class JudgeWire(Wire):
    """The judge's end of the connection."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        super().__init__(reader, writer, 1)
        self._mistakes: dict[int, Mistake] = {}

    def kind_of(self, value: Any) -> str | None:
        """Return the kind that a value travels as, or None.

        A tensor that needs a gradient may not travel, because no gradient would come back to it.
        """
        kind = super().kind_of(value)
        return None if kind == "tensor" and value.requires_grad else kind

    def encode_other(self, value: Any) -> Any:
        """Lend a function. Refuse any other value, since it would not be the same in the kernel."""
        is_function = callable(value) and not isinstance(value, type)
        if not isinstance(value, Remote) and (not is_function or hasattr(value, "parameters")):
            raise TypeError(f"the judge cannot pass this {type(value).__name__} to an answer")
        return self.lend(value, "function", ["__call__"])

    def perform(self, function: str, arguments: Any, options: Any) -> tuple[Any, str]:
        if function != _CALL or id(arguments[0]) not in self.lent:
            raise ValueError("the kernel may only call back")
        try:
            return ("value", self.encode(operator.call(*arguments, **options))), ""
        except Exception as error:
            if isinstance(error, Mistake):
                self._mistakes[id(error)] = error
            return ("error", [id(error), *_error_fields(error)]), ""

    def rebuild_error(self, function: str, fields: Any) -> BaseException:
        origin, (name, base, text), said, is_a_mistake = fields
        if origin in self._mistakes:
            return self._mistakes.pop(origin)
        said = [*map(str, said)]
        if self.is_hidden:
            cause = "failed" if is_a_mistake else f"raised {_ERRORS[base].__name__}"
            said, text = [Kind.ERROR, f"your code {cause}."], "" if base == "Runaway" else text
        if is_a_mistake:
            return Mistake(*said)
        if base == "StopIteration" and function != "builtins:next":
            base = "RuntimeError"  # or it would quietly end a test's loop over `map(answer, ...)`
        error = _error_like(name, base, text)
        error.described = said
        return error  # type: ignore[no-any-return]


class Printed(io.StringIO):
    """A stream that keeps only the start of its text.

    `last` is the latest write to any instance.
    """

    last = ""

    def write(self, text: str) -> int:
        Printed.last = text[-200:].strip() or Printed.last
        super().write(text[: max(0, _MOST_PRINTED - self.tell())])
        return len(text)


class KernelWire(Wire):
    """The kernel's end. It pauses a check's line counting during its own work, to save time."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        super().__init__(reader, writer, -1)
        self._tracer: Any = None
        self._find: Callable[[str], Any] = cache(pkgutil.resolve_name)

    def kind_of(self, value: Any) -> str | None:
        return super().kind_of(value) or nearest_kind(value)

    def encode_other(self, value: Any) -> Any:
        if (plain := as_listed_type(value)) is not value:
            return self.encode(plain)
        special = [name for name in _SPECIAL if hasattr(type(value), name)]
        return self.lend(value, type(value).__name__, special)

    def perform(self, function: str, arguments: Any, options: Any) -> tuple[Any, str]:
        try:
            with redirect_stdout(printed := Printed()), redirect_stderr(Printed()):
                sys.settrace(self._tracer)
                try:
                    result = self._find(function)(*arguments, **options)
                finally:
                    self._tracer = sys.gettrace()
                    sys.settrace(None)
            return ("value", self.encode(result)), printed.getvalue()
        except BaseException as error:
            said = as_mistake(error)
            words = [*map(str, (said.kind, said.headline, said.hint, *said.details))]
            fields = [getattr(error, "origin", 0), _error_fields(error), words, said is error]
            return ("error", fields), printed.getvalue()

    def rebuild_error(self, function: str, fields: Any) -> BaseException:
        error = _error_like(*fields[1:])
        error.origin = fields[0]
        return error  # type: ignore[no-any-return]

    def call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return super().call(function, *arguments, **options)
        finally:
            sys.settrace(tracer)

    def serve(self) -> None:
        """Answer the judge's calls until the connection ends."""
        while True:
            self._answer(*self._receive()[1:])
            self.forget_shared()
