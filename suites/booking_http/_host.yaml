name: Host
instructions: You book restaurant tables. Check availability before you book.
plugins:
  restaurant: {openapi: openapi.yaml}
settings: {temperature: 0, max_tokens: 120}
