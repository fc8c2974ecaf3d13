"""Trees as lists of heads: heads[i] is the head of word i + 1, and 0 is ROOT."""

from collections.abc import Collection, Sequence


def tree_fault(heads: Sequence[int]) -> tuple[int, str] | None:
    """Return a word at which `heads` fails to be one tree, and why; None if it is one."""
    for word, head in enumerate(heads, 1):
        if not 0 <= head <= len(heads):
            return word, f"head {head} is out of range: the sentence has {len(heads)} words"
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if len(roots) > 1:
        return roots[1], f"several roots: words {roots[0]} and {roots[1]} both have head 0"
    reached_from = [-1] + [0] * len(heads)
    for start in range(1, len(heads) + 1):
        word = start
        while not reached_from[word]:
            reached_from[word] = start
            word = heads[word - 1]
        if reached_from[word] == start:
            return word, f"word {word} is in a cycle" + ("" if roots else ", and there is no root")
    return None


def is_projective(heads: Sequence[int]) -> bool:
    """True if no two arcs cross, counting the arc from ROOT."""
    spans = sorted((h, -w) if h < w else (w, -h) for w, h in enumerate(heads, 1))
    open_ends = [len(heads) + 1]
    for start, negated_end in spans:
        while open_ends[-1] <= start:
            open_ends.pop()
        if -negated_end > open_ends[-1]:
            return False
        open_ends.append(-negated_end)
    return True


def lift(heads: Sequence[int]) -> list[int]:
    """Make a tree projective by moving its shortest offending arc up, until none is left."""
    lifted = list(heads)

    def is_under(word: int, head: int) -> bool:
        while word not in (head, 0):
            word = lifted[word - 1]
        return word == head

    while not is_projective(lifted):
        arcs = sorted((abs(head - word), word, head) for word, head in enumerate(lifted, 1))
        for _, word, head in arcs:
            if not all(is_under(w, head) for w in range(min(word, head) + 1, max(word, head))):
                lifted[word - 1] = lifted[head - 1]
                break
    return lifted


def hang(edges: Collection[tuple[int, int]], root: int) -> list[int]:
    """Return the heads of an undirected tree when it hangs from `root`.

    `edges` and `root` count words from 0, and the heads count them from 1.
    """
    heads, reached = [0] * (len(edges) + 1), [root]
    for head in reached:
        for word in (i + j - head for i, j in edges if head in (i, j)):
            if word not in reached:
                heads[word] = head + 1
                reached.append(word)
    return heads
