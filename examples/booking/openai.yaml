agent:
  python: with_openai.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
