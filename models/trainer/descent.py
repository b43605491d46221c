"""Minimising a smooth convex function by L-BFGS.

scipy's version spends longer on its own bookkeeping than on the function at this size, and its sums depend on the
number of BLAS threads, which would change a model's bytes.
"""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Objective = Callable[[Vector], tuple[float, Vector]]
History = deque[tuple[Vector, Vector, float]]

MEMORY = 6
MOST_STEPS = 400
MOST_HALVINGS = 20
ENOUGH_DESCENT = 1e-4
TOLERANCE, PATIENCE = 1e-4, 8
"""The search ends when PATIENCE steps together have lowered the value by less than this share of it."""


def minimise(objective: Objective, point: Vector) -> Vector:
    """`objective` gives the value and the gradient at a point."""
    history: History = deque(maxlen=MEMORY)
    value, gradient = objective(point)
    recent = deque([math.inf, value], maxlen=PATIENCE)
    for _ in range(MOST_STEPS):
        move = newton_move(gradient, history)
        for _ in range(MOST_HALVINGS):
            next_value, next_gradient = objective(point + move)
            if next_value <= value + ENOUGH_DESCENT * dot(gradient, move):
                break
            move /= 2
        else:
            break
        point = point + move
        change = next_gradient - gradient
        curvature = dot(move, change)
        if curvature <= 0 or recent[0] - next_value <= TOLERANCE * value:
            break
        recent.append(next_value)
        history.append((move, change, curvature))
        value, gradient = next_value, next_gradient
    return point


def newton_move(gradient: Vector, history: History) -> Vector:
    """The gradient, reversed and corrected for the curvature that the last moves revealed."""
    move = -gradient
    shares = []
    for past, change, curvature in reversed(history):
        shares.append(dot(past, move) / curvature)
        move -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        move *= curvature / dot(change, change)
    for (past, change, curvature), share in zip(history, reversed(shares), strict=True):
        move += (share - dot(change, move) / curvature) * past
    return move


def dot(left: Vector, right: Vector) -> float:
    return float(np.einsum("i,i", left, right))
