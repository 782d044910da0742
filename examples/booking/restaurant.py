"""The instructions and tools that all the Python agents here share."""

from enum import StrEnum

INSTRUCTIONS = (
    "You take table bookings. Check availability first, and book only a table that is available. "
    "The outdoor area is called dehor."
)
LARGEST_TABLE = {"indoor": 2, "dehor": 6}


class Area(StrEnum):
    INDOOR = "indoor"
    DEHOR = "dehor"


def check_availability(num_people: int, preference: Area) -> bool:
    """Whether a table is free for so many people in that area."""
    return num_people <= LARGEST_TABLE[preference]


def make_booking(num_people: int, preference: Area) -> dict:
    """Books a table."""
    if num_people > LARGEST_TABLE[preference]:
        raise ValueError(f"no {preference} table seats {num_people}")
    return {"confirmed": True, "area": preference, "seats": num_people}
