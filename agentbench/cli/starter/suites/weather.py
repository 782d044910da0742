from typing import Annotated

from agentbench import kernel_function


class Weather:
    @kernel_function
    def get_temperature(self, city: Annotated[str, "The name of the city"]) -> int:
        """Get the temperature in a city, in degrees Celsius."""
        temperatures = {"Lisbon": 21, "Oslo": 4}
        if city not in temperatures:
            raise ValueError(f"no weather station in {city}")
        return temperatures[city]
