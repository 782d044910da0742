agent:
  python: with_adk.py:root_agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
