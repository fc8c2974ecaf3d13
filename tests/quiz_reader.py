"""A reader who works out a quiz's answers from its sheets alone, by other means than the key."""

import re

import numpy as np


def numbers(text):
    return [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?", text)]


def gradients_by_differences(ask):
    """Differentiate the loss that a question states, numerically."""
    v, *outside = (np.array(numbers(pair)) for pair in re.findall(r"= (\(-?\d.*?\))\$", ask))
    o = int(re.search(r"Word (\d) is observed", ask)[1]) - 1
    word = int(re.search(r"partial u_(\d)", ask)[1]) - 1
    drawn = re.search(r"are words ([\d, ]+)\.", ask)

    def loss(point):
        U = np.array(outside)
        U[word] = point[2:]
        z = U @ point[:2]
        if not drawn:
            return np.log(np.exp(z).sum()) - z[o]
        return np.log1p(np.exp(-z[o])) + sum(
            np.log1p(np.exp(z[int(k) - 1])) for k in numbers(drawn[1])
        )

    at = np.concatenate([v, outside[word]])
    return [(loss(at + step) - loss(at - step)) / 2e-6 for step in 1e-6 * np.eye(4)]


def adam_by_torch(ask):
    import torch

    found = re.search(r"_1 = ([\d.]+).*theta = (\d+).*gradient is (-?\d+).*rate is ([\d.]+),", ask)
    beta1, theta, g, lr = map(float, found.groups())
    parameter = torch.tensor(theta, dtype=torch.float64, requires_grad=True)
    parameter.grad = torch.tensor(g, dtype=torch.float64)
    (adam := torch.optim.Adam([parameter], lr, (beta1, 0.99), 0)).step()
    return [
        *(adam.state[parameter][name].item() for name in ("exp_avg", "exp_avg_sq")),
        parameter.item(),
    ]


def moves_by_the_book(ask, heads):
    stack, buffer = (
        [int(n) for n in re.findall(r"\((\d+)\)", re.search(rf"\*\*{name}.*", ask)[0])]
        for name in ("Stack", "Buffer")
    )
    for _ in range(4):
        if len(stack) > 2 and heads[stack[-2] - 1] == stack[-1]:
            yield "LEFT"
            del stack[-2]
        elif (
            len(stack) > 1
            and heads[stack[-1] - 1] == stack[-2]
            and all(heads[w - 1] != stack[-1] for w in buffer)
        ):
            yield "RIGHT"
            stack.pop()
        else:
            yield "SHIFT"
            stack.append(buffer.pop(0))


def is_confirmed(question, trees):
    """Whether a worked question's key is what this module works out from its wording."""
    stated = " ".join(re.findall(r"\*\*(.*?)\*\*", question.key))
    if question.picture:
        heads = trees[re.search('Arc diagram of: (.*?)"', question.picture)[1]]
        return any(stated == f"{', '.join(moves_by_the_book(question.ask, h))}." for h in heads)
    solve = adam_by_torch if "Adam" in question.title else gradients_by_differences
    return np.allclose(numbers(stated), solve(question.ask), atol=1e-5)
