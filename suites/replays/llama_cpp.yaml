# A real model, replayed from cassettes/ with no server and no key. Change a word of the greeter's
# instructions and run this again, to see how a stale cassette is reported.
model: [fake, smollm2-360m] # each case runs on both; the alias is in agentbench.toml
agent: {$file: ../greeter/_agent.yaml}
tags: [replay]

cases:
  - name: calls a tool
    user: Say hello to Ada.
    fake:
      - {call: greet, args: {name: Ada}}
      - say: "{{ result }}"
    expect:
      calls: [greet: {name: Ada}]
      reply: {$contains: Ada}
      usage: {model_calls: 2}

  - name: streams a call and a reply
    agent:
      settings: {stream: true}
    user: Say goodbye to Grace.
    fake:
      - {call: bye, args: {name: Grace}}
      - say: "{{ result }}"
    expect:
      request: {$partial: {stream: true}}
      calls: [bye: {name: Grace}]
      reply: {$contains: Grace}
