"""Turn the cells of a table into values, each with the interval that its printing leaves."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay.errors import InputError
from replay.importers import numbers
from replay.importers.amd.dispatch import READING
from replay.importers.files import quoted
from replay.importers.numbers import Printed, Reading

# Hardware counters are named BLOCK_EVENT. The two sizes are derived, in kilobytes, and `_avr` is a mean.
_COUNT = re.compile(r"(?!(?:FETCH|WRITE)_SIZE|.*_avr)[A-Z][A-Z0-9]*_[A-Z0-9].*|Wavefronts(?:_\d+)?")
# Three decimals could be a group of thousands, so those take the slow path.
_PLAIN = r"^[0-9]{1,18}(\.([0-9]{1,2}|[0-9]{4,30}))?$"
_LARGEST_EXACT_DOUBLE = 1 << 53
_LARGEST_SIZE = 1 << 62
_STREAM_DIGITS = 6
_LEAST_EVIDENCE = 4


def is_count(metric: str) -> bool:
    return bool(_COUNT.fullmatch(metric))


class Cells:
    """The counter values of a file. Cell i stands on `lines[i]` and belongs to `metrics[metric_index[i]]`."""

    def __init__(self, texts: list[str], lines: Any, metrics: Sequence[str], metric_index: Any) -> None:
        self._texts, self._lines = pa.array(texts, pa.string()), lines
        self._metrics, self._metric_index = metrics, metric_index
        self._is_count = np.array([is_count(metric) for metric in metrics], bool)[metric_index]
        self._is_plain = pc.match_substring_regex(self._texts, _PLAIN).to_numpy(zero_copy_only=False)
        self._point = pc.find_substring(self._texts, ".").to_numpy()
        self._unusual = {at: self._printed(at) for at in np.flatnonzero(~self._is_plain).tolist() if texts[at]}

    def evidence(self) -> Iterable[Printed]:
        """The cells that can tell the decimal mark."""
        with_point = np.flatnonzero(self._is_plain & (self._point >= 0))[:1]
        return [*map(self._printed, with_point.tolist()), *self._unusual.values()]

    def read(self, mark: str) -> Any:
        readings = np.zeros(len(self._texts), READING)
        readings["line"], readings["present"] = self._lines, self._is_plain
        readings["value"][self._is_plain] = self._texts.filter(self._is_plain).cast(pa.float64()).to_numpy()
        decimals = pc.utf8_length(self._texts).to_numpy() - self._point - 1
        readings["rounding"] = 0.5 * 10.0 ** -np.where(self._point < 0, 0, decimals)
        for at, printed in self._unusual.items():
            if not numbers.is_missing(printed.text):
                reading = numbers.read_number(printed, mark, self._metrics[self._metric_index[at]])
                readings[at] = (*reading, printed.line, True)
        values, rounding = readings["value"], readings["rounding"]
        rounding[self._is_count & (rounding <= 0.5) & (values == np.floor(values))] = 0
        rounding[~self._is_count & (rounding == 0.5)] = 1  # a derived metric without decimals may have been truncated
        widen_for_six_digits(readings)
        return readings

    def _printed(self, at: int) -> Printed:
        return Printed(self._texts[at].as_py(), int(self._lines[at]), bool(self._is_count[at]))


def widen_for_six_digits(readings: Any) -> None:
    """Some versions pass values through six significant digits, and print 94916843 as 94916800.0.

    That shows where nearly all large values end after their fifth or sixth digit, as few true counts do.
    """
    large = np.flatnonzero(np.isfinite(readings["value"]) & (readings["value"] >= 10**_STREAM_DIGITS))
    values = readings["value"][large]
    last_digit = 10.0 ** (np.floor(np.log10(values)) - _STREAM_DIGITS + 1)
    fits = values % last_digit == 0
    telling = len(np.unique(values[fits & (values % (100 * last_digit) != 0)]))
    if telling >= max(_LEAST_EVIDENCE, 3 * len(np.unique(values[~fits]))):
        # A value with more digits is a sum over instances, which were each rounded if it ends in 0.
        widened = np.where(fits, last_digit / 2, np.where(values % 10 == 0, values * 5 / 10**_STREAM_DIGITS, 0))
        readings["rounding"][large] = np.maximum(readings["rounding"][large], widened)


def whole_number(text: str, line: int, mark: str, what: str) -> int:
    if text.isascii() and text.isdecimal() and len(text) < 19:
        return int(text)
    value, rounding = numbers.read_number(Printed(text, line, True), mark, what)
    if rounding or not 0 <= value < _LARGEST_SIZE:
        raise InputError(
            f"{quoted(what)} needs an exact whole number, not {quoted(text)}. Give the file as the profiler wrote it.",
            line=line,
        )
    return int(value)


def elapsed(begin: str, end: str, line: int, mark: str) -> Reading | None:
    """Timestamps have more digits than a double holds, so they are subtracted as decimals."""
    if numbers.is_missing(begin) or numbers.is_missing(end):
        return None
    (first, first_rounding), (last, last_rounding) = (_timestamp(text, line, mark) for text in (begin, end))
    return Reading(float(last - first), first_rounding + last_rounding)


def _timestamp(text: str, line: int, mark: str) -> tuple[Decimal, float]:
    value, rounding = numbers.read_number(Printed(text, line, True), mark, "a timestamp")
    if not math.isfinite(value):
        raise InputError(f"{quoted(text)} is not a timestamp. Correct or remove the value.", line=line)
    digits = re.sub(rf"[^-+0-9eE{mark}]", "", text.replace("\N{MINUS SIGN}", "-")).replace(mark, ".")
    if value > _LARGEST_EXACT_DOUBLE and not digits.isdecimal():  # it was printed from a double
        rounding = max(rounding, math.ulp(value))
    return Decimal(digits), rounding
