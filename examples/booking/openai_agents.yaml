agent:
  python: with_openai_agents.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
