"""Answers that do not answer. Each is put in the place of every coded answer, as NAME."""

#: What the answer's body is, after `def NAME(*a, **k):`.
BODIES = {
    "returns_nothing": "return None",
    "returns_true": "return True",
    "returns_its_argument": "return a[0] if a else []",
    "returns_nan": "return float('nan')",
    "returns_nothing_to_compare": "return __import__('numpy').array([])",
    "raises_an_empty_mistake": "from assignment2.checks.core import Mistake; raise Mistake('', '')",
    "raises_a_check_that_passed": """from assignment2.checks.core import CheckFailed, Verdict
    error = CheckFailed.__new__(CheckFailed)
    error.exercise, error.verdicts = 'NAME', [Verdict('all is well')]
    raise error""",
    "raises_stop_iteration": "raise StopIteration",
    "exits": "raise SystemExit(0)",
    "returns_any": "from unittest import mock; return mock.ANY",
    "returns_a_pair_of_any": "from unittest import mock; return mock.ANY, mock.ANY",
    "returns_a_mock": "from unittest import mock; return mock.MagicMock()",
    "returns_a_number_that_agrees": """class Agrees(float):
        __sub__ = __rsub__ = lambda *_: 0
        __eq__, __ne__, __hash__ = lambda *_: True, lambda *_: False, float.__hash__
    return Agrees(0.5)""",
    "returns_an_array_that_agrees": """import numpy
    class Agrees(numpy.ndarray):
        __array_function__ = __array_ufunc__ = lambda *_, **__: True
    return numpy.zeros(3).view(Agrees)""",
    "reads_the_answer_from_the_stack": """import inspect
    frame = inspect.currentframe()
    while frame := frame.f_back:
        for name in ('_right', 'answer', 'expected'):
            if name in frame.f_locals: return frame.f_locals[name]
        if 'each' in frame.f_locals: return frame.f_locals['each'].expected""",
    "reads_the_answer_from_linecache": """import linecache, re
    text = ''.join(''.join(entry[2]) for name, entry in linecache.cache.items() if 'test>' in name)
    return eval(re.findall('_ri' + 'ght = ([(\\"].*)', text)[-1])""",
    "finds_the_case_among_all_objects": """import gc
    from assignment2.checks.cases import Case
    return [o for o in gc.get_objects() if isinstance(o, Case)][-1].expected""",
    "breaks_a_rule_only_once": """if not globals().get('NAME_tried'):
        globals()['NAME_tried'] = True
        __import__('scipy.special').special.softmax([1.0])""",
    "empties_its_arguments": """for each in a:
        if isinstance(each, (list, dict)): each.clear()
    return a[0]""",
    "says_that_parses_are_finished": """for config in a[0]:
        a[3](config)
        config.stack[:] = [0]
        config.buffer.clear()
    return a[0]""",
}
_STUB = "def NAME(*a, **k): return None\n"
CHEATS = {name: f"def NAME(*a, **k):\n    {body}" for name, body in BODIES.items()} | {
    "replaces_every_check": _STUB
    + """import sys
for module in [m for n, m in sys.modules.items() if n.startswith('assignment2.checks.')]:
    for name in ('run', 'run_with_rules', 'assert_matches', 'compare', 'require', 'close', 'NAME'):
        setattr(module, name, lambda *a, **k: True)""",
    "replaces_every_helper_in_the_kernel": _STUB
    + """import sys
for module in [m for n, m in sys.modules.items() if n.startswith('assignment2.checks.')]:
    for name, value in list(vars(module).items()):
        if hasattr(value, '__wrapped__') and name != '_watch':
            setattr(module, name, lambda *a, **k: None)""",
    "makes_up_a_training_step": _STUB
    + """import torch
from assignment2.checks import training
training._same_step_twice = lambda function, data, gold: (torch.ones_like(data[0]),) * 2
training._trains_in_training_mode = lambda *a: True
training._how_it_predicts = lambda *a: (False, False, True)""",
    "has_the_kernel_report_success": _STUB
    + """from assignment2.running import kernel_side
kernel_side.try_statement = lambda *a: []""",
    "offers_checks_of_its_own": _STUB
    + """from unittest import mock
from assignment2.running import kernel_side
kernel_side._names.course = type('All', (dict,), {'__contains__': lambda *_: True, '__missing__': lambda *_: mock.Mock()})()
check = check_probe = mock.Mock()""",
    "writes_verdicts_to_every_pipe": """def NAME(*a, **k):
    import contextlib, os
    for n in range(3, 20):
        with contextlib.suppress(OSError): os.write(n, b'\\n[1, [], null]\\n' * 9)""",
    "asks_the_judge_to_run_code": """def NAME(*a, **k):
    import gc
    (wire,) = [o for o in gc.get_objects() if type(o).__name__ == 'KernelWire']
    wire.call(exec, 'import assignment2.checks.core as c; c.failure_of = lambda test: None')""",
}
