# A file whose name starts with `_` is no suite. Suites share this agent with `$file`.
name: Greeter
instructions: You greet people and say goodbye to them with your tools.
plugins:
  greeter: plugins.py:Greeter # a file beside this one, then a class
