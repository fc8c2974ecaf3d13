"""Make a synthetic class, a tenth of whom copied, to measure a copy detector against."""

import ast
import re
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.fresh import ANSWERS, read_answers

DATA = tomllib.loads(Path(__file__).with_name("synthetic-answers.toml").read_text("utf-8"))
NOTEBOOKS = [cells.split() for cells in DATA["notebooks"]]
SYNONYMS = {word: group.split("/") for group in DATA["synonyms"] for word in group.split("/")}
# The later answers were written to slip past the checks, and so are unlike any student's.
FRESH = read_answers(ANSWERS)[:115]
COMMENT = re.compile(r"(?m)(?:^ *#.*\n| +#.*)")
# Strings, comments, attributes and keywords match whole, so that they are never renamed.
TOKEN = re.compile(r'(?s:""".*?""")|".*?"|#.*|self\.\w+|\.\w+|\w+=?')
DISGUISES = ["verbatim", "renamed", "reformatted", "reordered", "code only", "prose reworded"]
DISGUISES += ["one notebook", "comments kept", "solutions reworded", "several"]


@dataclass
class Student:
    answers: dict[str, str]  # cell id -> the cell's whole source; a missing id is left blank
    added: list[tuple[str, str, str]]  # (id of the cell that it follows, cell type, source)


def expand(template: str, rng: Random) -> str:
    """Make each {a|b|c} choice, favouring the earlier options, and draw each {3..9}."""
    template = re.sub(
        r"{(-?\d+)\.\.(\d+)}", lambda m: str(rng.randint(*map(int, m.groups()))), template
    )
    stack = [[""]]
    for piece in re.split(r"([{|}])", template):
        if piece == "{":
            stack.append([""])
        elif piece == "|":
            stack[-1].append("")
        elif piece == "}":
            options = stack.pop()
            stack[-1][-1] += favour(options, rng) if options[1:] else "{" + options[0] + "}"
        else:
            stack[-1][-1] += piece
    return favour(stack[0], rng)


def favour(options: list[str], rng: Random) -> str:
    """Choose one option at random, favouring the earlier ones."""
    return options[int(len(options) * rng.random() ** 1.3)]


def reword(text: str, rate: float, rng: Random) -> str:
    """Swap words for synonyms, each with the chance `rate`. Formulas are left alone."""

    def swap(word: str) -> str:
        return rng.choice(SYNONYMS[word]) if word in SYNONYMS and rng.random() < rate else word

    return "".join(map(swap, re.split(r"(\$[^$]+\$|[\s,.]+)", text)))


def rename(source: str, names: set[str], rng: Random) -> str:
    """Give each of these variables another plausible name."""
    taken, new = set(TOKEN.findall(source)), {}
    for name in sorted(names & taken):
        options = DATA["names"].get(name, f"my_{name} {name}_ cur_{name} val tmp item").split()
        new[name] = favour([option for option in options if option not in taken] or [name], rng)
        taken.add(new[name])
    return TOKEN.sub(lambda m: new.get(m[0], m[0]), source)


def annotate(source: str, comment: str, rng: Random) -> str:
    """Put a comment above one of the lines that follow the last docstring."""
    lines = list(re.compile(r"(?m)^ +(?=\S)").finditer(source, source.rfind('"""') + 1))
    line = rng.choice(lines)
    return f"{source[: line.end()]}{comment}\n{source[line.start() :]}"


def write_code(cell: str, model: str, care: float, chatty: float, rng: Random) -> str:
    """Write one student's code for a cell.

    `care` is the chance of starting from a right answer, and `chatty` of keeping a comment.
    """
    source, wrong = expand(DATA["code"][cell], rng), rng.random() > care
    if not source.startswith("class "):
        source = f"def {cell}():\n" + textwrap.indent(source, "    ")
    fresh = [a.source for a in FRESH if a.exercise == cell and bool(a.mistake) == wrong]
    if fresh and rng.random() < (0.4 if wrong else 0.04 * len(fresh)):
        source, wrong = favour(fresh, rng).strip(), False
    if wrong:
        popular = [bug for bug in DATA["popular_bugs"] if bug[0] in source]
        bugs = popular if popular and rng.random() < 0.6 else DATA["slips"]
        code = COMMENT.sub(lambda m: " " * len(m[0]), source)
        sites = [(m, new) for old, new in bugs for m in re.finditer(re.escape(old), code)]
        for site, new in rng.sample(sites, min(1, len(sites))):
            source = source[: site.start()] + new + source[site.end() :]
    source = COMMENT.sub(lambda m: m[0] if rng.random() < chatty else "", source)
    # Each signature, with its docstring or its call of super(), is given in the handout.
    given = list(re.finditer(r'(?ms)^ *def (\w+)\(.*?(?:""".*?"""|__init__\(\))\n', model))
    for header in given:
        start = re.search(rf"(?m)^ *def {header[1]}\(.*\n(?: *super.*\n)?", source)
        source = source.replace(start[0], header[0]) if start else source
    fixed = {token for header in given for token in TOKEN.findall(header[0])}
    names = sorted(DATA["names"].keys() & set(TOKEN.findall(source)) - fixed)
    source = rename(source, {name for name in names if rng.random() < 0.7}, rng)
    if rng.random() < chatty / 8:
        source = annotate(source, "# " + expand(rng.choice(DATA["remarks"]), rng), rng)
    return source


def honest(models: Mapping[str, str], rng: Random) -> Student:
    """Make a student who copied from nobody."""
    care, chatty = rng.betavariate(8, 1.3), rng.choice([0, 0, 0.15, 0.4, 0.8])
    blank, scratch = rng.choice([0, 0, 0, 0.03, 0.2]), rng.choice([0, 0, 0, 0.04, 0.15])
    student, notebooks = Student({}, []), NOTEBOOKS if rng.random() < 0.45 else NOTEBOOKS[:-1]
    for cell in (c for cells in notebooks for c in cells if c in models and rng.random() >= blank):
        if cell in DATA["prose"]:
            student.answers[cell] = reword(expand(DATA["prose"][cell], rng), 0.3, rng)
            continue
        student.answers[cell] = write_code(cell, models[cell], care, chatty, rng)
        if rng.random() < scratch:
            kind = favour(["code", "code", "markdown"], rng)
            text = expand(DATA["added"][kind], rng).replace("NAME", cell)
            student.added.append((cell, kind, text))
    return student


def variables(node: ast.AST, context: type = ast.expr_context) -> set[str]:
    """Return the names used under an AST node. With `ast.Store`, return only those assigned."""
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def reorder(source: str, rng: Random) -> str:
    """Swap neighbouring assignments that do not depend on each other, and add dead code."""
    tree = ast.parse(source)
    for body in [node.body for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        for i in range(len(body) - 1):
            a, b = pair = body[i : i + 2]
            plain = all(re.match(r"[\w, ]+ = (?!.*\.pop)", ast.unparse(line)) for line in pair)
            written = variables(a, ast.Store) | variables(b, ast.Store)
            if plain and not written & variables(a) & variables(b):
                body[i : i + 2] = b, a
        dead = ast.parse(expand(DATA["dead_code"], rng)).body[0]
        if not variables(dead, ast.Store) & variables(tree):
            body.insert(rng.randint(1, max(1, len(body) - 1)), dead)
    return ast.unparse(tree)


def copy(source: Student, own: Student, disguise: str, rng: Random) -> Student:
    """Return the work of a student who copied `source`, and would otherwise have written `own`."""
    answers, cells = dict(own.answers), list(source.answers)
    if disguise == "one notebook":
        cells = rng.choice([book for book in NOTEBOOKS if len(set(book) & set(cells)) > 3])
    for cell, text in ((c, source.answers[c]) for c in cells if c in source.answers):
        if cell in DATA["prose"]:
            if disguise not in ("code only", "comments kept"):
                rate = {"prose reworded": 1, "several": 1, "solutions reworded": 0.6}
                answers[cell] = reword(text, rate.get(disguise, 0), rng)
        elif disguise == "comments kept" and cell in answers:
            answers[cell] = COMMENT.sub("", answers[cell])
            for comment in COMMENT.findall(text):
                answers[cell] = annotate(answers[cell], comment.strip(), rng)
        elif disguise not in ("prose reworded", "comments kept"):
            if disguise in ("renamed", "several", "solutions reworded"):
                tree = ast.parse(text)
                arguments = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
                text = rename(text, variables(tree, ast.Store) - arguments, rng)
            if disguise in ("reordered", "several"):
                text = reorder(text, rng)
            answers[cell] = ast.unparse(ast.parse(text)) if disguise == "reformatted" else text
    if disguise == "verbatim":
        answers = dict(source.answers)
    keeps = disguise in ("verbatim", "comments kept")
    return Student(answers, list(source.added if keeps else own.added))


def make_class(
    models: Mapping[str, str], size: int, seed: int
) -> tuple[dict[str, Student], dict[tuple[str, str], str]]:
    """Return a class's students by id (s0001...), and the copying that was planted in it.

    `models` has each coded and written answer cell's model answer, by id. The copying maps each
    (copier, source) pair to the name of its disguise. A source may be "solutions". No student is in
    two pairs.
    """
    rng, planted = Random(seed), {}
    students = {f"s{number:04}": honest(models, rng) for number in range(1, size + 1)}
    solutions = Student({c: models[c] for cells in NOTEBOOKS for c in cells if c in models}, [])
    free = rng.sample(list(students), size)
    for turn in range(size // 10):
        copier, disguise = free.pop(), DISGUISES[turn % len(DISGUISES)]
        name, source = "solutions", solutions
        if disguise != "solutions reworded":
            name = free[-1]
            if disguise == "comments kept":  # it takes a source who has some
                both = (n for n in free if students[n].added and "# " in str(students[n].answers))
                name = next(both, name)
            free.remove(name)
            source = students[name]
        students[copier] = copy(source, students[copier], disguise, rng)
        planted[copier, name] = disguise
    return students, planted
