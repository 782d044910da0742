"""Parses the numbers that options take, for the command line and the pytest plugin alike."""

from argparse import ArgumentTypeError
from math import isfinite


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def positive_number(text: str) -> float:
    if not (number := finite_number(text)) > 0:
        raise ArgumentTypeError(f"`{text}` is not a number above 0")
    return number


def finite_number(text: str) -> float:
    try:
        if isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"`{text}` is not a number")
