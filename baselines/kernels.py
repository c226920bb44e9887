"""The two loops that fit every factor model here. Numba compiles them once and keeps them on disk."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

FIRMNESS = np.float32(50)
"""How much harder time terms are regularised: each of them rests on few ratings."""


def _compiled(**options: Any) -> Callable[[Function], Function]:
    decorator: Callable[[Function], Function] = numba.njit(
        cache=True, fastmath=True, nogil=True, error_model="numpy", **options
    )
    return decorator


@_compiled(inline="always")
def _row(table: Any, row: Any) -> Any:
    """A view that counts no references. `table[row]` does, and that costs more than the arithmetic."""
    return numba.carray(_pointer(table, row * table.shape[1]), table.shape[1])


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_context: Any, table: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.gep(context.make_array(table)(context, builder, values[0]).data, [values[1]])

    return numba.types.CPointer(table.dtype)(table, offset), build


@_compiled(inline="always")
def _dot(a: Any, b: Any) -> Any:
    total = np.float32(0)
    for f in range(len(a)):
        total += a[f] * b[f]
    return total


@_compiled(inline="always")
def _add(total: Any, scale: Any, vector: Any) -> None:
    for f in range(len(total)):
        total[f] += scale * vector[f]


@_compiled(parallel=True)
def solve_rows(
    rows: Any,
    other: Any,
    starts: Any,
    columns: Any,
    weights: Any,
    targets: Any,
    scales: Any,
    gram: Any,
    ridges: Any,
    steps: int,
) -> None:
    """For each row x, improve the solution of (scale * diag(gram) + ridge + sum w z z') x = sum t z.

    z runs over the rows of `other` that the row's cells name. The method is conjugate gradients from
    the present x, preconditioned by the diagonal part. It is exact after as many steps as there are factors.
    """
    count, width = rows.shape
    stripes = 64
    for stripe in numba.prange(stripes):
        diagonal, inverse, residual, direction, product = np.empty((5, width), np.float32)
        # Stripes of blocks share out the few rows that hold most of the cells.
        for block in range(stripe * 16, count, stripes * 16):
            for row in range(block, min(block + 16, count)):
                x, first, end = _row(rows, row), starts[row], starts[row + 1]
                if first == end:
                    x[:] = 0
                    continue
                for f in range(width):
                    diagonal[f] = scales[row] * gram[f] + ridges[row]
                    residual[f] = -diagonal[f] * x[f]
                    inverse[f] = np.float32(1) / (diagonal[f] + np.float32(1e-6))
                for cell in range(first, end):
                    z = _row(other, columns[cell])
                    _add(residual, targets[cell] - weights[cell] * _dot(z, x), z)
                for f in range(width):
                    direction[f] = inverse[f] * residual[f]
                size = opening = _dot(residual, direction)
                # With n cells the matrix is the preconditioner plus rank n, so n + 1 steps are exact.
                for _ in range(min(steps, end - first + 1)):
                    if size <= 1e-11 * opening or size < 1e-25:
                        break
                    for f in range(width):
                        product[f] = diagonal[f] * direction[f]
                    for cell in range(first, end):
                        z = _row(other, columns[cell])
                        _add(product, weights[cell] * _dot(z, direction), z)
                    stride, previous, size = size / _dot(direction, product), size, np.float32(0)
                    for f in range(width):
                        x[f] += stride * direction[f]
                        residual[f] -= stride * product[f]
                        size += residual[f] * inverse[f] * residual[f]
                    for f in range(width):
                        direction[f] = inverse[f] * residual[f] + size / previous * direction[f]


@_compiled()
def descend(order: Any, cells: Any, biases: Any, factors: Any, timing: Any, rate: Any, decay: Any) -> None:
    """One epoch of stochastic gradient descent, a user at a time. Empty tables switch their terms off.

    All of a user's implicit vectors y take the same affine step, so SVD++ costs no more than plain factors.
    """
    starts, items, residuals = cells
    user_bias, item_bias = biases
    p, q, y = factors
    drift, bins, days, slope, bin_bias, day_bias, p_slope = timing
    biased, implicit, timed, width = len(user_bias) > 0, len(y) > 0, len(drift) > 0, p.shape[1]
    shrink = np.float32(1) - rate * decay
    firm = max(np.float32(0), np.float32(1) - FIRMNESS * rate * decay)
    z, gathered, taste = np.zeros((3, width), np.float32)
    for user in order:
        first, end, own = starts[user], starts[user + 1], _row(p, user)
        norm, kept = np.float32(1 / np.sqrt(end - first)), np.float32(1)
        if implicit:
            z[:] = 0
            gathered[:] = 0
            for cell in range(first, end):
                _add(z, norm, _row(y, items[cell]))
        for cell in range(first, end):
            item = items[cell]
            vector = _row(q, item)
            for f in range(width):
                taste[f] = own[f] + z[f]
            error = residuals[cell]
            if timed:
                _add(taste, drift[cell], p_slope[user])
                error -= slope[user] * drift[cell] + bin_bias[item, bins[cell]] + day_bias[days[cell]]
            if biased:
                error -= user_bias[user] + item_bias[item]
            step = rate * (error - _dot(taste, vector))
            if biased:
                user_bias[user] = shrink * user_bias[user] + step
                item_bias[item] = shrink * item_bias[item] + step
            if timed:
                slope[user] = shrink * slope[user] + step * drift[cell]
                bin_bias[item, bins[cell]] = firm * bin_bias[item, bins[cell]] + step
                day_bias[days[cell]] = firm * day_bias[days[cell]] + step
                for f in range(width):
                    p_slope[user, f] = firm * p_slope[user, f] + step * drift[cell] * vector[f]
            if implicit:
                kept *= shrink
                for f in range(width):
                    z[f] = shrink * z[f] + step * vector[f]
                    gathered[f] = shrink * gathered[f] + step * norm * vector[f]
            for f in range(width):
                own[f] = shrink * own[f] + step * vector[f]
                vector[f] = shrink * vector[f] + step * taste[f]
        if implicit:
            for cell in range(first, end):
                for f in range(width):
                    y[items[cell], f] = kept * y[items[cell], f] + gathered[f]
