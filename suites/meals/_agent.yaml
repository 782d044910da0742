name: Nutritionist
description: Answers questions about food, calories and meals.
instructions: You answer questions about food with your tools.
plugins:
  nutrition: plugins.py:Nutrition
  suggestions: plugins.py:Suggestions
settings: {max_rounds: 5}
