cases:
  - name: an agent is a tool
    tags: [passed]
    agent: {python: "agent_framework_app.py:chef"}
    user: Go.
    fake: [{call: Cook, args: {task: Sing.}}, {call: motto}, {say: Sung.}, {say: Done.}]
    expect: {calls: [{call: Cook, agent: Chef, result: Sung.}, {call: motto, agent: Cook}], speakers: [Cook, Chef]}
  - name: a tool's limit starts anew in case {{ number }}
    each: [{number: 1}, {number: 2}]
    tags: [passed]
    agent: {python: "agent_framework_app.py:sparing"}
    user: Go.
    fake: [{call: motto}, {say: Done.}]
    expect: {calls: [{call: motto, ran: true}]}
  - name: the context is the keywords that tools get
    tags: [passed]
    agent: {python: "agent_framework_app.py:cashier", context: {purse: {owner: Ada, coins: 10}}}
    user: Go.
    fake: [{call: spend, args: {coins: 3}}, {say: Done.}]
    expect: {state: {purse.coins: 7}}
  - name: the tools of an agent that stays idle are known
    tags: [passed]
    agent: {python: "agent_framework_app.py:shop"}
    user: Go.
    fake: [{say: Hello.}]
    expect: {calls: {never: [door_code]}}
  - name: a handoff workflow takes further turns in case {{ number }}
    each: [{number: 1}, {number: 2}]
    tags: [passed]
    agent: {python: "agent_framework_app.py:shop"}
    turns:
      - {user: Hi., fake: [{say: Hello.}]}
      - {user: The code., fake: [{call: handoff_to_Till}, {call: door_code}, {say: "{{ result }}"}], expect: {reply: "42"}}
      - {user: Deliver., fake: [{call: deliver, args: {to: Ada}}], expect: {stop: paused}}
      - {approve: false, fake: [{say: Then not.}]}
      - {user: Thanks., fake: [{when: Thanks, say: Bye.}], expect: {speakers: [Till]}}
    expect: {calls: [handoff_to_Till, door_code, {call: deliver, ran: false}]}
  - name: a workflow is left waiting
    tags: [failed]
    agent: {python: "agent_framework_app.py:asking"}
    user: Soup.
    expect: {reply: {$not: {$contains: large}}}
  - name: a workflow's question is answered
    tags: [passed]
    agent: {python: "agent_framework_app.py:asking"}
    turns: [{user: Soup., expect: {stop: paused}}, {resume: small, expect: {reply: One small soup.}}]
