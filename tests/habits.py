"""A grammar of students' habits, which writes the fixture course's first notebook.

It does not know which notebooks work. Jupyter decides that.
"""

import random

from helpers import cell

#: Statements that make {k} worth {v}, and an expression that reads it. ¶ always ends a cell.
CONSTANTS = [
    (["{k} = {v}"], "{k}"),
    (["{k} = 7", "{k} = {v}"], "{k}"),
    (["{k} = 0", "{k} += {v}"], "{k}"),
    (["{k}, spare = {v}, 9"], "{k}"),
    (["print(({k} := {v}))"], "{k}"),
    (["for {k} in range({v} + 1):\n    pass"], "{k}"),
    (["{k} = []", "{k}.extend([{v}])"], "{k}[0]"),
    (["{k} = []", "same = {k}", "same.append({v})"], "{k}[-1]"),
    (["{k} = dict(by=9)", "{k}['by'] = {v}"], "{k}['by']"),
    (["{k} = np.zeros(1)", "np.add({k}, {v}, out={k})"], "{k}[0]"),
    (["def fill(d):\n    d['by'] = {v}", "{k} = dict()", "fill({k})"], "{k}['by']"),
    (["def set_up():\n    global {k}\n    {k} = {v}", "set_up()"], "{k}"),
    (["class {k}:\n    by = 9", "{k}.by = {v}"], "{k}.by"),
    (["class {k}:\n    pass", "setattr({k}, 'by', lambda self: {v})"], "{k}().by()"),
    (
        ["from dataclasses import dataclass", "@dataclass\nclass {k}:\n    by: int = {v}"],
        "{k}().by",
    ),
    (["np.{k}_by = {v}"], "np.{k}_by"),
    (["exec('{k} = {v}')"], "{k}"),
    (["globals()['{k}'] = {v}"], "{k}"),
    (["if __name__ == '__main__':\n    {k} = {v}"], "{k}"),
    (["try:\n    from absent import {k}\nexcept ImportError:\n    {k} = {v}"], "{k}"),
    (
        ["try:\n    from math import floor\nexcept ImportError:\n    !pip install math"],
        "floor({v}.5)",
    ),
    (["from math import *"], "trunc({v}.5)"),
    (["import asyncio", "{k} = await asyncio.sleep(0, {v})"], "{k}"),
    (["{v} + 0¶", "{k} = _"], "{k}"),
    (["%time {k} = {v}"], "{k}"),
    (["¶%%time\n{k} = {v}¶"], "{k}"),
    (["¶%%capture\n{k} = {v}\nprint({k})¶"], "{k}"),
    (["¶%%capture said\nprint({v})¶", "{k} = int(said.stdout)"], "{k}"),
    (["%env {k}={v}", "import os"], "int(os.environ['{k}'])"),
    (["{k} = !echo {v}"], "int({k}[0])"),
    (["!echo {v} > {k}.txt", "{k} = int(open('{k}.txt').read())"], "{k}"),
    (["with open('own_{v}.txt') as file:\n    {k} = int(file.read())"], "{k}"),
    (["import own_{v}"], "own_{v}.BY"),
    (["from own_{v} import BY as {k}"], "{k}"),
    (["from own.part_{v} import BY as {k}"], "{k}"),
    (["import sys", "sys.path.append('lib')", "import far_{v}"], "far_{v}.BY"),
    (["%run own_{v}.py", "{k} = BY"], "{k}"),
    (["¶%%writefile made_{k}.py\nBY = {v}¶", "import made_{k}"], "made_{k}.BY"),
    (["¶%%bash\necho {v} > {k}.out¶", "{k} = np.loadtxt('{k}.out')"], "{k}"),
    (
        [
            "¶%%writefile again_{k}.py\nBY = 100¶",
            "import importlib, again_{k}",
            "¶%%writefile -a again_{k}.py\n\nBY = {v}¶",
            "importlib.reload(again_{k})",
        ],
        "again_{k}.BY",
    ),
    (
        ["import pickle", "class Box:\n    by = {v}", "{k} = pickle.loads(pickle.dumps(Box()))"],
        "{k}.by",
    ),
    (
        [
            "from concurrent.futures import *",
            "{k} = ThreadPoolExecutor().submit(int, {v}).result()",
        ],
        "{k}",
    ),
    (["import builtins", "builtins.{k}_by = {v}"], "{k}_by"),
    (["word = {v}", "{k} = !echo $word"], "int({k}[0])"),
    (["took = %timeit -o -q -n1 -r{v} pass"], "took.repeat"),
    (["{k} = %time {v}"], "{k}"),
    (["%cd lib", "from far_{v} import BY as {k}", "%cd .."], "{k}"),
]
FILES = {
    name.format(v): text.format(v).encode()
    for v in (1, 2, 3)
    for name, text in {
        "own_{}.txt": "{}",
        "own_{}.py": "BY = {}",
        "own/__init__.py": "",
        "own/part_{}.py": "BY = {}",
        "lib/far_{}.py": "BY = {}",
    }.items()
}
#: Ways to make {f} a function that returns {e}.
DEFINITIONS = [
    ["def {f}(x):\n    return {e}"],
    ["{f} = lambda x: {e}"],
    [
        "def {f}(x):\n    raise NotImplementedError()",
        "def {f}_v2(x):\n    return {e}",
        "{f} = {f}_v2",
    ],
    ["def {f}(x):\n    return -1", "def {f}(x):\n    return {e}"],
    ["def {f}(x):\n    return help_{f}(x)", "help_{f} = len", "def help_{f}(x):\n    return {e}"],
    ["def {f}(x):\n    if x:\n        return {e}\n    else:\n        raise NotImplementedError"],
    ["def {f}(x):\n    return {e}", "old_{f} = {f}", "def {f}(x):\n    return old_{f}(x)"],
    ["def wrap(f):\n    return lambda x: -f(x)", "@wrap\ndef {f}(x):\n    return -({e})"],
    ["from functools import partial", "{f} = partial(lambda _, x: {e}, 0)"],
    ["if True:\n    def {f}(x):\n        return {e}"],
    [
        "class Of_{f}:\n    def __call__(self, x):\n        return -1",
        "{f} = Of_{f}()",
        "def call(self, x):\n    return {e}",
        "Of_{f}.__call__ = call",
    ],
]
#: Each exercise's formula, and the value of its constant that makes it right.
ANSWERS = {"double": ("{} * x", 2), "mean": ("{} * sum(x) / len(x)", 1)}
NOISE = [
    *("1 / 0", "undefined", "raise SystemExit", "import absent", "assert False", "input()"),
    *("¶to do: (ask¶", "¶%%absent\nx¶", "%absent", "¶    print('indented')¶", "¶>>> x = 1¶"),
    *("print({f})", "{f}(3)", "{f}?", "%timeit -n1 -r1 pass", "%who", "¶pwd¶", "!echo hello"),
    *("{k} = 0", "del {k}", "for {k} in (0.1, 10):\n    pass", "{f} = None", "del {f}"),
    *("def {f}(x):\n    return -1", "1 / 0\n{k} = 0", "undefined\ndef {f}(x):\n    return -1"),
    *("sum = 0", "np = None", "import numpy as np", "from numpy import *", "from cmath import *"),
    *("¶from __future__ import annotations", "%config Completer.use_jedi = False", "%precision 2"),
    *("¶%%html\n<b>{k} = 0</b>¶", "¶%%capture\n1 / 0\n{k} = 0¶", "¶%%time\n1 / 0\n{k} = 0¶"),
    *("np.seterr(all='raise')", "%load_ext autoreload\n%autoreload 2", "%matplotlib inline"),
    *("import warnings\nwarnings.simplefilter('error')", "%reset -f", "%xmode Plain"),
    *("¶%%script false --no-raise-error\n{k} = 0¶", "¶%%timeit -n1 -r1\n{k} = 0¶", "display(1)"),
]


def _code(source):
    return {
        "cell_type": "code",
        "metadata": {},
        "source": source,
        "outputs": [],
        "execution_count": None,
    }


def _into_cells(draw, statements):
    text = "".join(s + draw.choice(["\n", "¶"]) for s in statements)
    return [source.strip("\n") for source in text.split("¶") if source.strip()]


def _answer(draw, notebook, exercise, is_right):
    formula, right = ANSWERS[exercise]
    names = {"f": exercise, "k": draw.choice(["K", "K", "T", exercise.upper()])}
    names["v"] = right if is_right else 3
    making, value = draw.choice(CONSTANTS)
    names["e"] = formula.format(value.format(**names))
    parts, statements = [list(making), list(draw.choice(DEFINITIONS))], []
    while any(parts):
        statements.append(draw.choice([part for part in parts if part]).pop(0))
    for _ in range(draw.choice([0, 0, 1, 2])):
        statements.insert(draw.randint(0, len(statements)), draw.choice(NOISE))
    sources = _into_cells(draw, [statement.format(**names) for statement in statements])
    after = _into_cells(draw, [s.format(**names) for s in draw.sample(NOISE, draw.randint(0, 3))])

    cells, own, test = (
        notebook["cells"],
        cell(notebook, exercise),
        cell(notebook, f"{exercise}_test"),
    )
    written = [_code(source) for source in sources]
    place = draw.randrange(len(written))
    written[place] = own | {"source": sources[place]}
    tests = [test]
    if draw.random() < 0.15:
        written.insert(draw.randint(0, len(written)), test)
        tests = [_code("".join(test["source"]))]
    if draw.random() < 0.15 and not sources[-1].startswith("%%") and written[-1] is not test:
        tests[0] = tests[0] | {"source": f"{written.pop()['source']}\n{''.join(test['source'])}"}
    cells[cells.index(own) : cells.index(test) + 1] = [*written, *tests, *map(_code, after)]


def write(seed, notebook):
    """Fill in the released notebook. Return the exercises that it has only wrong answers to."""
    draw = random.Random(seed)
    wrong = {exercise for exercise in ANSWERS if draw.random() < 0.1}
    for exercise in ANSWERS:
        _answer(draw, notebook, exercise, exercise not in wrong)
    cells = notebook["cells"]
    for _ in range(draw.choice([0, 0, 0, 1, 2])):
        cells.insert(draw.randrange(len(cells)), cells.pop(draw.randrange(len(cells))))
    is_stripped = draw.random() < 0.15
    for number, each in enumerate(cells):
        if is_stripped:
            each["metadata"] = {}
        if is_stripped or "id" not in each:
            each["id"] = f"mine-{number}"
    return wrong
