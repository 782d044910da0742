agent:
  python: with_pydantic_ai.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
