"""A planner, a clock, a forecaster and an electric car."""

import random
from datetime import datetime

from agentbench import Kernel, kernel_function


class Planner:
    @kernel_function
    async def plan_trip(self, city: str, kernel: Kernel) -> str:
        """Plans a day trip to a city."""
        # The model never sees the `kernel` parameter. Through it, a tool can prompt the model itself.
        return await kernel.invoke_prompt("List three short steps for a day trip to {{ city }}.", city=city)


class Clock:
    @kernel_function
    def get_time(self) -> dict[str, str | bool]:
        """Gives the time, and whether power is off-peak."""
        now = datetime.now()
        return {"time": f"{now:%H:%M}", "off_peak": now.hour < 7 or now.hour >= 21}


def read_sky() -> str:
    return random.choice(["sunny", "cloudy", "rainy", "snowy"])


class Forecaster:
    @kernel_function
    def get_forecast(self, city: str) -> str:
        """Gives the weather in a city."""
        return f"It is {read_sky()} in {city}."


class Car:
    def __init__(self) -> None:
        self.battery = 80
        self.charging = False

    @kernel_function
    def get_battery_level(self) -> int:
        """Gives the car's battery level in percent."""
        return self.battery

    @kernel_function
    def start_charging(self) -> str:
        """Starts charging the car."""
        self.charging = True
        return "Charging has started."

    @kernel_function
    def stop_charging(self) -> str:
        """Stops charging the car."""
        self.charging = False
        return "Charging has stopped."
