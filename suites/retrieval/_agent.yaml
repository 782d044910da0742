name: Concierge
instructions: Search first. Answer from what you find, and name its source. If you find nothing, say "I don't know".
plugins:
  library: plugins.py:Library
settings: {max_rounds: 5}
