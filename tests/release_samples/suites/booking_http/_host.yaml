name: Host
instructions: You book restaurant tables. Check availability before you book.
plugins:
  restaurant: {openapi: openapi.yaml}
settings: {max_rounds: 5}
