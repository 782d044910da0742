agent: {python: "openai_agents_app.py:desk"}
cases:
  - name: a handoff lasts
    tags: [passed]
    turns:
      - user: Go.
        fake: [{call: transfer_to_cook}, {call: motto}, {say: Done.}]
        expect:
          calls: [{call: transfer_to_cook, agent: Desk}, {call: motto, agent: Cook}]
          speakers: {$eq: [Cook], $not: {$contains: Till}}
      - {user: Again., fake: [{say: Again.}], expect: {speakers: [Cook]}}
  - name: a tool object is stubbed, and keeps its name
    tags: [passed]
    stubs: {"openai_agents_app:weather": {returns: Rain.}}
    user: Go.
    fake: [{call: get-weather, args: {city: Oslo}}, {say: "{{ result }}"}]
    expect: {calls: [get-weather], reply: Rain.}
  - name: a stub that raises does not fail the case
    tags: [passed]
    stubs: {"kitchen:deliver": {raises: no van}}
    user: Go.
    fake: [{call: get-weather, args: {city: Oslo}}, {say: "{{ result }}"}]
    expect: {reply: no van}
  - name: an error that is dressed up
    tags: [failed]
    agent: {python: "openai_agents_app.py:hiding"}
    user: Go.
    fake: [{call: bake}, {say: Done.}]
    expect: {reply: Done.}
  - name: a result that ends the turn
    tags: [passed]
    agent: {python: "openai_agents_app.py:ending"}
    user: Go.
    fake: [{call: is_open, args: {day: 2}}]
    expect: {calls: [{call: is_open, result: true}]}
  - name: an agent as a tool
    tags: [passed]
    agent: {python: "openai_agents_app.py:chef"}
    user: Go.
    fake: [{call: ask_cook, args: {input: Sing.}}, {call: motto}, {say: Sung.}, {say: Done.}]
    expect:
      calls: [{call: ask_cook, agent: Chef, result: Sung.}, {call: motto, agent: Cook}]
      speakers: [Cook, Chef]
  - name: a structured reply
    tags: [passed]
    agent: {python: "openai_agents_app.py:typed"}
    user: Go.
    fake: [{say: '{"name":"soup","price":2}'}]
    expect: {reply: {$json: {name: soup, price: 2}}, speakers: [Cook]}
  - name: a stream
    tags: [passed]
    agent: {python: "openai_agents_app.py:streamed"}
    user: Go.
    fake: [{call: door_code}, {say: Done.}]
    expect: {calls: [{call: door_code, result: {$type: string}, agent: Cook}], reply: Done.}
  - name: a function leaves a call waiting
    tags: [failed]
    agent: {python: "openai_agents_app.py:impatient"}
    user: Go.
    fake: [{call: door_code}]
    expect: {calls: [door_code]}
