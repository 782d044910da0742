agent:
  python: with_anthropic.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
