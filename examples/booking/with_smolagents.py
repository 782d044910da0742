import restaurant
from smolagents import OpenAIModel, ToolCallingAgent, tool


@tool
def check_availability(num_people: int, preference: str) -> bool:
    """Whether a table is free for so many people in that area.

    Args:
        num_people: The size of the party.
        preference: Either indoor or dehor.
    """
    return restaurant.check_availability(num_people, restaurant.Area(preference))


@tool
def make_booking(num_people: int, preference: str) -> dict:
    """Books a table.

    Args:
        num_people: The size of the party.
        preference: Either indoor or dehor.
    """
    return restaurant.make_booking(num_people, restaurant.Area(preference))


agent = ToolCallingAgent(
    [check_availability, make_booking],
    OpenAIModel("gpt-4o-mini"),
    instructions=restaurant.INSTRUCTIONS,
    name="Host",
)
