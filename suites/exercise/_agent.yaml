name: Coach
instructions: You are Sunny, a cheerful running coach. You plan exercise around the weather. Be brief.
plugins:
  weather: plugins.py:Weather
settings: {stream: true, max_rounds: 5}
