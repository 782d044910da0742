agent:
  python: with_smolagents.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
