# Models that help to test: one plays the user, and one judges. Both are recorded and replayed,
# also when the agent's own model is the fake.
agent: {$file: ../suites/greeter/_agent.yaml}
judge_model: smollm2-360m # enough to show the format, and no more: judge with a far larger one
tags: [replay]

fake: # nobody knows a simulated user's words beforehand, so a rule answers them
  - when: (?P<name>Ada|Grace)
    steps:
      - {call: greet, args: {name: "{{ match.name }}"}}
      - say: "{{ result }}"

cases:
  - name: a model plays the user
    simulate: {goal: Introduce yourself. Your name is Ada., model: smollm2-360m, max_turns: 1}
    expect:
      calls: [greet: {name: Ada}]
      reply: {$contains: Ada}

  - name: a model judges the reply
    user: Say hello to Grace.
    expect:
      calls: [greet: {name: Grace}]
      judge: The reply is a greeting. # for what no matcher can say
