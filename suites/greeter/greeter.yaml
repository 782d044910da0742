# Start here: agentbench run suites/greeter/
agent: {$file: _agent.yaml}
tags: [compare] # any model can take these cases, so `--tag compare` picks them for a comparison
explore: {tools: [greet, bye]}

cases:
  - name: greets by name
    tags: [smoke]
    user: Say hello to Ada.
    # What the fake model answers, one step for each request. A real model ignores this.
    fake:
      - call: greet
        args: {name: Ada}
      - say: "{{ result }}" # what the tool has just returned
    # What has to hold, whichever model answers.
    expect:
      calls: # exactly these calls, in this order
        - {call: greet, args: {name: Ada}, result: "Hello, Ada!"}
      reply: {$contains: Ada} # ask for the fact, and leave the wording to the model

  - name: says goodbye by name
    user: Say goodbye to Grace.
    fake:
      - call: bye
        args: {name: Grace}
      - say: "{{ result }}"
    expect:
      calls:
        - {call: bye, args: {name: Grace}, result: "Goodbye, Grace!"}
      reply: {$contains: Grace}

  - name: greets two people
    user: Say hello to Ada and to Alan.
    fake:
      - calls: # one reply with parallel calls
          - {call: greet, args: {name: Alan}}
          - {call: greet, args: {name: Ada}}
      - say: Hello, Ada and Alan!
    expect:
      calls:
        any_order:
          - greet: {name: Ada} # short for {call: greet, args: {name: Ada}}
          - greet: {name: Alan}
      reply: {$all: [{$contains: Ada}, {$contains: Alan}]}

  - name: remembers who is there
    turns: # each turn has its own steps and checks
      - user: Say hello to Linus.
        fake:
          - {call: greet, args: {name: Linus}}
          - say: "{{ result }}"
        expect:
          calls: [greet: {name: Linus}]
          reply: {$contains: Linus}
      - user: Now say goodbye to him.
        fake:
          - {call: bye, args: {name: Linus}}
          - say: "{{ result }}"
        expect:
          calls: [bye: {name: Linus}]
          reply: {$contains: Linus}

  - name: a question needs no tool
    user: What is the capital of France?
    fake: [say: Paris.]
    expect:
      calls: []
      reply: {$icontains: paris}
