# Answers in Open-Meteo's format, with made-up values for a few hours. The first rule that fits answers.
# A request that fits none is refused, so these check the plugin's URL too.
- method: GET
  url: https://api.open-meteo.com/v1/forecast?latitude=41.89&longitude=12.48&hourly=temperature_2m&forecast_days=1&timezone=auto
  json:
    hourly:
      time: [2027-07-01T07:00, 2027-07-01T08:00, 2027-07-01T09:00]
      temperature_2m: [19, 23, 28]
- method: GET
  url: {$contains: latitude=59.91&longitude=10.75}
  json:
    hourly:
      time: [2027-07-01T07:00, 2027-07-01T08:00, 2027-07-01T09:00]
      temperature_2m: [11, 13, 16]
