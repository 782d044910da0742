cases:
  - name: an agent is a tool
    tags: [passed]
    agent: {python: "strands_app.py:chef"}
    user: Go.
    fake: [{call: Cook, args: {input: Sing.}}, {call: motto}, {say: Sung.}, {say: Done.}]
    expect: {calls: [{call: Cook, agent: Chef}, {call: motto, agent: Cook}], speakers: [Cook, Chef]}
  - name: the agent's state starts anew in case {{ number }}
    each: [{number: 1}, {number: 2}]
    tags: [passed]
    agent: {python: "strands_app.py:counter"}
    user: Go.
    fake: [{call: count}, {say: Done.}]
    expect: {calls: [{call: count, result: 1}]}
  - name: a session manager neither gives nor gets a conversation
    tags: [passed]
    agent: {python: "strands_app.py:stored"}
    user: Go.
    fake: [{call: count_messages}, {say: Done.}]
    expect: {calls: [{call: count_messages, result: {held: 2, stored: 1}}]}
  - name: a hook's interrupt takes any value
    tags: [passed]
    agent: {python: "strands_app.py:hooked"}
    turns:
      - {user: Go., fake: [{call: deliver, args: {to: Ada}}], expect: {reply: "Sure?"}}
      - {resume: never, fake: [{say: Left.}]}
    expect: {calls: [{call: deliver, ran: false}]}
  - name: it is seen inside a function too
    tags: [passed]
    agent: {python: "strands_app.py:wrapped"}
    user: Go.
    fake: [{call: door_code}, {say: Done.}]
    expect: {calls: [{call: door_code, result: {$type: string}, agent: Cook}]}
  - name: its default model is on Bedrock
    tags: [passed]
    agent: {python: "strands_app.py:on_bedrock"}
    user: Go.
    fake: [{call: door_code}, {say: Done.}]
    expect: {calls: [{call: door_code, result: "42"}], reply: Done.}
  - name: a graph runs in a factory, whose own reply comes last
    tags: [passed]
    agent: {factory: "strands_app.py:pipeline"}
    user: Go.
    fake: [{call: door_code}, {say: Made.}, {say: Dry.}]
    expect: {calls: [{call: door_code, agent: Cook}], python: "strands_app.py:ends_with_its_reply"}
