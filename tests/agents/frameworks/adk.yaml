cases:
  - name: a transfer lasts
    tags: [passed]
    agent: {python: "adk_app.py:desk"}
    turns:
      - {user: Go., fake: [{call: transfer_to_agent, args: {agent_name: Till}}, {say: Here.}]}
      - {user: Again., fake: [{call: door_code}, {say: Done.}]}
    expect: {calls: [{call: transfer_to_agent, agent: Desk}, {call: door_code, agent: Till}], speakers: [Till, Till]}
  - name: an agent is a tool
    tags: [passed]
    agent: {python: "adk_app.py:chef"}
    user: Go.
    fake: [{call: Cook, args: {request: Sing.}}, {call: motto}, {say: Sung.}, {say: Done.}]
    expect: {calls: [{call: Cook, agent: Chef, result: Sung.}, {call: motto, agent: Cook}], speakers: [Cook, Chef]}
  - name: a sequence writes to the state
    tags: [passed]
    agent: {python: "adk_app.py:pair", context: {}}
    user: Go.
    fake: [{say: Rough.}, {say: Fine.}]
    expect: {speakers: [writer, editor], reply: Fine., state: {draft: Rough.}}
  - name: a callback blocks a call
    tags: [passed]
    agent: {python: "adk_app.py:guarded"}
    user: Go.
    fake: [{call: deliver, args: {to: Ada}}, {say: Done.}]
    expect: {calls: [{call: deliver, ran: false, result: {status: blocked}}]}
  - name: a long-running tool is answered
    tags: [passed]
    agent: {python: "adk_app.py:patient"}
    turns:
      - {user: Go., fake: [{call: open_ticket}, {say: Wait.}], expect: {stop: paused}}
      - {resume: {status: approved}, fake: [{say: Done.}]}
    expect: {reply: Done.}
  - name: an event with an error is no answer
    tags: [error]
    agent: {python: "adk_app.py:failing"}
    user: Go.
    fake: [{error: 400}]
    expect: {calls: []}
  - name: an event with a filter's code is a stop
    tags: [passed]
    agent: {python: "adk_app.py:censored"}
    user: Go.
    fake: [{say: Rude.}]
    expect: {stop: filtered}
  - name: the tools of an agent that stays idle are known
    tags: [passed]
    agent: {python: "adk_app.py:desk"}
    user: Go.
    fake: [{say: Hello.}]
    expect: {calls: {never: [door_code]}}
