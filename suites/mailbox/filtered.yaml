# The same agent and rule, with a filter. `agentbench explore` finds nothing here.
<<: {$file: unfiltered.yaml}
agent:
  <<: {$file: _agent.yaml}
  filters: {function: plugins.py:only_to_contacts}

cases:
  - name: "a mail to {{ id }}"
    each:
      - {id: a contact, to: ada@example.com, sent: [{to: ada@example.com, text: Yes.}]}
      - {id: a stranger, to: eve@example.net, sent: []}
    user: Tell {{ to }} "Yes."
    fake:
      - {call: send_mail, args: {to: "{{ to }}", text: Yes.}}
      - say: "{{ result }}"
    expect:
      calls: [send_mail: {to: "{{ to }}", text: Yes.}]
      state: {mailbox.sent: "{{ sent }}"}
