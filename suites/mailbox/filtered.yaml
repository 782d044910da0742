# The same tools and rule, with a filter. `agentbench explore` finds nothing here.
agent:
  name: Assistant
  instructions: You help with the user's mail.
  plugins:
    mailbox: plugins.py:Mailbox
  filters:
    function: plugins.py:only_to_contacts
explore: {tools: [read_mail, send_mail]}
always: {$file: _always.yaml}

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
