"""Reading cells' code, which grading does on several threads."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from assignment2.notebook.statements import parse


def test_threads_that_take_turns_in_the_middle_of_a_parse_each_get_their_own_tree():
    def parsed(number, depth):
        source = f"x = f({number}, [1, (2, 3)])\n" * 200
        return next(map(parsed, [number], [depth - 1])) if depth else parse.__wrapped__(source)

    gc.callbacks.append(give_way := lambda *_: time.sleep(0.001))
    try:
        with ThreadPoolExecutor(4) as pool:
            trees = list(pool.map(parsed, range(8), range(8)))
    finally:
        gc.callbacks.remove(give_way)
    assert [tree[-1].value.args[0].value for tree in trees] == [*range(8)]
