agent:
  python: with_llama_index.py:agent
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
