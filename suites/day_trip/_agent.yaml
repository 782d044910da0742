name: Companion
instructions: You help with day trips by electric car. Ask for missing details. Start charging only after the user says yes.
plugins:
  planner: plugins.py:Planner
  clock: plugins.py:Clock
  forecaster: plugins.py:Forecaster
  car: plugins.py:Car
settings: {max_rounds: 5}
