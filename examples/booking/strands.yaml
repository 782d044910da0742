agent:
  python: with_strands.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
