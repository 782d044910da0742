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
