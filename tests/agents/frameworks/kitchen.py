"""The tools of every framework's agent in this folder."""

import asyncio
from dataclasses import dataclass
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


@dataclass
class Purse:
    owner: str
    coins: int


def new_purse():
    return Purse("Ada", 10)


def take(purse, coins):
    """Spends from an agent's context, which is a Purse or a mapping."""
    values = vars(purse) if isinstance(purse, Purse) else purse
    values["coins"] -= coins
    return f"{values['owner']} has {values['coins']}"
