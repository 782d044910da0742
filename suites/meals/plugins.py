"""Two plugins whose functions a model could mix up."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel

from agentbench import kernel_function


class Food(BaseModel):
    calories: int
    info: str


FOODS = {
    "apple": Food(calories=95, info="A fruit that is rich in fiber."),
    "banana": Food(calories=105, info="A fruit that is rich in potassium."),
    "salmon": Food(calories=208, info="A fish that is rich in omega-3."),
}
FoodName = Annotated[str, "The name of one food."]


def look_up(food: str) -> Food:
    name = food.lower().removesuffix("s")
    if name not in FOODS:
        raise ValueError(f"nothing is known about {food}")
    return FOODS[name]


class Nutrition:
    @kernel_function
    def get_food_info(self, food: FoodName) -> str:
        """Describes a food and its nutrients."""
        return look_up(food).info

    @kernel_function
    def get_calories(self, food: FoodName) -> int:
        """Gives the calories in a portion of a food."""
        return look_up(food).calories


class Diet(StrEnum):  # the model is offered these values, and any other is rejected
    VEGETARIAN = "vegetarian"
    LOW_CARB = "low-carb"
    OTHER = "other"


class Suggestions:
    @kernel_function
    def suggest_meal(self, diet: Diet = Diet.OTHER) -> str:
        """Suggests a meal for a diet."""
        if diet is Diet.VEGETARIAN:
            return "Lentil curry with rice."
        if diet is Diet.LOW_CARB:
            return "Grilled chicken with broccoli."
        return "Spaghetti with meatballs."

    @kernel_function
    def suggest_snack(self) -> str:
        """Suggests a snack."""
        return "A handful of almonds."
