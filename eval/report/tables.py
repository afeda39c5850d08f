"""Tables of text, and rates as their cells."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..schema import Record


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.1f}"


def with_interval(rate: float | None, bounds: Sequence[float] | None, sign: str = "") -> str:
    if rate is None:
        return percent(rate)
    value = f"{100 * rate:{sign}.1f}"
    return f"{value} ({100 * bounds[0]:{sign}.1f} to {100 * bounds[1]:{sign}.1f})" if bounds else value


def change(comparison: Record) -> str:
    return with_interval(comparison["difference"], comparison["interval"], "+")
