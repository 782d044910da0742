agent:
  python: with_langgraph.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
