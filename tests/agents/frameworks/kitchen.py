"""The tools of every framework's agent in this folder."""

import asyncio
from pathlib import Path

from pydantic import BaseModel


class Dish(BaseModel):
    name: str
    price: float


def door_code() -> str:
    """A text that looks like a number."""
    return "42"


def motto() -> str:
    """A text that looks like a truth value."""
    return "true"


async def is_open(day: int) -> bool:
    """Later days answer sooner."""
    await asyncio.sleep(0.02 / day)
    return day > 1


def special() -> Dish:
    """A model, which each framework writes out in its own way."""
    return Dish(name="soup", price=4.5)


def leftovers() -> list:
    """Nothing."""
    return []


def bake() -> str:
    """Fails."""
    raise ValueError("the oven is cold")


def deliver(to: str, tip: int = 0) -> str:
    """Has a side effect."""
    Path(__file__).with_name("delivered.txt").write_text(to)
    return "delivered"


TOOLS = [door_code, motto, is_open, special, leftovers, bake, deliver]
