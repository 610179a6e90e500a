"""Bit counting for compiled loops."""

from typing import Any

from numba.extending import intrinsic


def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _target, builder, _signature, arguments: builder.ctpop(arguments[0])


popcount: Any = intrinsic(_popcount)
"""The number of set bits in an integer, as one instruction. Only for use inside `njit` functions."""
