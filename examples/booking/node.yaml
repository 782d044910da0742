agent:
  command: [node, with_node.mjs]
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
