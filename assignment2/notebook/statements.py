"""The top-level statements of a cell, and the names that each one reads and sets."""

import ast
import re
import symtable
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

DEFINITION = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORT = (ast.Import, ast.ImportFrom)
UNREADABLE = (SyntaxError, ValueError, RuntimeError, MemoryError)
_PARSING = threading.RLock()


@dataclass(frozen=True)
class Statement:
    """Top-level statement number `index` of a cell."""

    cell: str
    source: str
    index: int
    #: True for a statement of the course's own set-up.
    provided: bool = False
    #: True for the student's copy of a statement that was handed out.
    copied: bool = False

    @property
    def node(self) -> ast.stmt:
        return parse(self.source)[self.index]

    @property
    def is_own(self) -> bool:
        return not self.provided and not self.copied

    @property
    def ends_its_cell(self) -> bool:
        return self.index == len(parse(self.source)) - 1

    def touches(self, lines: Iterable[int]) -> bool:
        """True if the statement is on any of these lines, which count from 1."""
        return any(line - 1 in span(self.node) for line in lines)

    @cached_property
    def code(self) -> str:
        """The statement's text, without comments and in a standard layout."""
        return codes_in(self.source)[self.index]

    @cached_property
    def sets(self) -> set[str]:
        """The global names that the statement sets."""
        return binds(self.node) | self._words_of_magics

    @cached_property
    def reads(self) -> set[str]:
        """The global names that the statement uses."""
        return reads(self.code) | self._words_of_magics

    @cached_property
    def receivers(self) -> set[str]:
        """The names whose methods the statement calls for effect, as in `AXES.append(-1)`."""
        nodes = [] if isinstance(self.node, DEFINITION) else ast.walk(self.node)
        calls = [n.value for n in nodes if isinstance(n, ast.Expr)]
        methods = [call.func for call in calls if isinstance(call, ast.Call)]
        return {name for m in methods if isinstance(m, ast.Attribute) for name in _root(m)}

    @property
    def _words_of_magics(self) -> set[str]:
        """Every word of an IPython magic. Its code is a string, so any word may be a name."""
        is_magic = "get_ipython()" in self.code and not isinstance(self.node, DEFINITION)
        return set(re.findall(r"\w+", self.code.replace("\\n", " "))) if is_magic else set()


def syntax_tree(source: str, mode: str = "exec") -> Any:
    """Call `ast.parse` under a lock. In Python 3.11, two threads in it can raise SystemError."""
    with _PARSING:
        return ast.parse(source, mode=mode)


@lru_cache(maxsize=512)
def is_python(source: str) -> bool:
    try:
        syntax_tree(source)
    except UNREADABLE:
        return False
    return True


@lru_cache(maxsize=512)
def to_python(source: str) -> str:
    """Turn IPython's `%magic` and `!shell` lines into Python, keeping the line numbers."""
    if is_python(source):
        return source
    return transform(re.sub(r"\A\s*%%(time|timeit|capture|prun)\b", "#", source))


def transform(source: str) -> str:
    """Return the Python that IPython would run for a cell."""
    from IPython.core.inputtransformer2 import TransformerManager

    return str(TransformerManager().transform_cell(source))


def _parse(source: str) -> list[ast.stmt]:
    tree: ast.Module = syntax_tree(to_python(source))
    ast.unparse(tree)  # one that is nested too deep to walk is refused here, and not later
    return tree.body


@lru_cache(maxsize=512)
def parse(source: str) -> list[ast.stmt]:
    """Return the statements of a cell, or none if it does not compile."""
    try:
        return _parse(source)
    except UNREADABLE:
        return []


@lru_cache(maxsize=512)
def codes_in(source: str) -> list[str]:
    """Return each statement of a cell as text, without comments and in a standard layout."""
    return [ast.unparse(node) for node in parse(source)]


def why_unreadable(source: str) -> str:
    """Return the error that stops a cell from being parsed, or "" if there is none."""
    try:
        parse(source) or _parse(source)
    except UNREADABLE as error:
        return f"{type(error).__name__}: {error}".replace("<unknown>, ", "")
    return ""


def statements_of(cell: str, source: str, provided: bool = False) -> list[Statement]:
    return [Statement(cell, source, index, provided) for index in range(len(parse(source)))]


def span(node: Any) -> range:
    """Return a node's line numbers, counting from 0 and including its decorators."""
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first - 1, node.end_lineno)


def _root(node: ast.AST) -> set[str]:
    """Return the name that an expression like `a.b[0]` starts with, as a set of one or none."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def binds(node: ast.AST) -> set[str]:
    """Return the global names that a statement sets, or sets an item or attribute of."""
    if isinstance(node, DEFINITION):
        return {node.name}
    if isinstance(node, IMPORT):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(getattr(node, "ctx", None), ast.Store) and (root := _root(node)):
        return root
    if isinstance(node, ast.comprehension):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in binds(child)}


def reads(code: str) -> set[str]:
    """Return the global names that some code uses."""

    def names(table: symtable.SymbolTable) -> Iterator[str]:
        symbols = table.get_symbols()
        yield from (s.get_name() for s in symbols if s.is_global() and s.is_referenced())
        for child in table.get_children():
            yield from names(child)

    try:
        return set(names(symtable.symtable(code, "<cell>", "exec")))
    except SyntaxError:  # it will fail when it is run, with a better message
        return set()


def imported(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the modules that are imported anywhere in these statements."""
    modules = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.add(node.module)
    return modules


def dependencies_of(statements: Sequence[Statement], names: Iterable[str]) -> list[Statement]:
    """Return the statements that these names depend on, directly or not.

    This is an estimate from the source. Only running the code could make sure.
    """
    modules = {name for s in statements if isinstance(s.node, IMPORT) for name in s.sets}
    waiting = {s: s.sets | (s.receivers - modules) for s in statements}
    wanted = {*names, "*"}
    while found := [s for s, changed in waiting.items() if changed & wanted]:
        for statement in found:
            wanted |= statement.reads
            del waiting[statement]
    return [s for s in statements if s not in waiting]


def is_stub(node: ast.stmt) -> bool:
    """True if a function or class is still a stub: it always raises NotImplementedError."""
    inside = list(ast.walk(node))
    always = [node, *(line for n in inside if isinstance(n, DEFINITION) for line in n.body)]
    raises = any(isinstance(n, ast.Raise) and "NotImplementedError" in ast.dump(n) for n in always)
    return raises and not any(isinstance(n, ast.Return) for n in inside)
