agent:
  url: http://127.0.0.1:{{ port }}/chat
  start: [node, with_node.mjs, --serve]
  request: {messages: "{{ messages }}"}
  reply: reply
always: {$file: _always.yaml}
cases: {$file: _cases.yaml}
