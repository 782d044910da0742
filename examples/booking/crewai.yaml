agent:
  python: with_crewai.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
