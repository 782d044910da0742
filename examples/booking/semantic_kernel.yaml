agent:
  python: with_semantic_kernel.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
