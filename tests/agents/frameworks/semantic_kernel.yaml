agent: {python: "semantic_kernel_app.py:agent"}
cases:
  - name: a tool is known with its plugin too
    tags: [passed]
    user: Go.
    fake: [{call: Kitchen-motto}, {call: Kitchen.motto}, {say: Done.}]
    expect: {calls: [Kitchen.motto, motto]}
  - name: a stub that raises does not fail the case
    tags: [passed]
    stubs: {"kitchen:deliver": {raises: no van}}
    user: Go.
    fake: [{call: deliver, args: {to: Ada}}, {say: "{{ result }}"}]
    expect: {reply: no van}
  - name: a result that ends the turn
    tags: [passed]
    agent: {factory: "semantic_kernel_app.py:ending"}
    user: Go.
    fake: [{call: is_open, args: {day: 2}}]
    expect: {calls: [{call: is_open, result: true}], reply: "true"}
  - name: an agent as a tool
    tags: [passed]
    agent: {python: "semantic_kernel_app.py:chef"}
    user: Go.
    fake: [{call: Cook, args: {messages: Sing.}}, {call: motto}, {say: Sung.}, {say: Done.}]
    expect:
      calls: [{call: Cook, agent: Chef}, {call: motto, agent: Cook}]
      speakers: [Cook, Chef]
  - name: a group of its own for case {{ n }}
    tags: [passed]
    each: [{n: 1}, {n: 2}, {n: 3}]
    agent: {python: "semantic_kernel_app.py:group"}
    turns:
      - user: Case {{ n }} soup.
        fake: [{call: special}, {say: Soup.}, {say: Salt.}, {say: Salted.}, {say: approved}]
        expect: {speakers: [Cook, Critic, Cook, Critic], calls: [{call: special, agent: Cook}]}
      - user: Case {{ n }} cake.
        fake: [{say: Cake.}, {say: approved}]
        expect: {replies: {Cook: Cake.}, python: "said.py:only_this_case"}
  - name: a group that never agrees
    tags: [failed]
    agent: {python: "semantic_kernel_app.py:group"}
    user: Go.
    fake: [{say: A.}, {say: B.}, {say: C.}, {say: D.}]
    expect: {reply: D.}
  - name: it is seen inside a function too
    tags: [passed]
    agent: {python: "semantic_kernel_app.py:wrapped"}
    user: Go.
    fake: [{call: door_code}, {say: Done.}]
    expect: {calls: [{call: door_code, result: {$type: string}, agent: Cook}], speakers: [Cook]}
