agent:
  python: with_agent_framework.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
