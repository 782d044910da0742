"""Hourly temperatures from Open-Meteo: https://open-meteo.com/en/docs"""

import json
from typing import Literal
from urllib.parse import urlencode
from urllib.request import urlopen

from agentbench import kernel_function

PLACES = {"Oslo": (59.91, 10.75), "Rome": (41.89, 12.48)}


class Weather:
    @kernel_function
    def get_temperatures(self, city: Literal["Oslo", "Rome"]) -> dict[str, float]:
        """Gives today's hourly temperatures in a city, in Celsius."""
        latitude, longitude = PLACES[city]
        place = {"latitude": latitude, "longitude": longitude}
        query = urlencode(place | {"hourly": "temperature_2m", "forecast_days": 1, "timezone": "auto"})
        with urlopen(f"https://api.open-meteo.com/v1/forecast?{query}", timeout=10) as response:
            hourly = json.load(response)["hourly"]
        hours = [time.partition("T")[2] for time in hourly["time"]]
        return dict(zip(hours, hourly["temperature_2m"], strict=True))
