agent: {python: "llama_index_app.py:asking"}
cases:
  - name: a tool is left waiting
    tags: [failed]
    turns: [&asks {user: Go., fake: [{call: launch}], expect: {reply: "Sure?", calls: [{call: launch, ran: false}]}}]
  - name: a tool asks, and gets {{ answer }}
    each: [{answer: true, outcome: launched}, {answer: false, outcome: stopped}]
    tags: [passed]
    turns: [*asks, {approve: "{{ answer }}", fake: [{say: Done.}]}, {user: Thanks., fake: [{say: Bye.}]}]
    expect: {calls: [{call: launch, ran: true, result: "{{ outcome }}"}]}
  - name: a removed key is gone from the state
    tags: [failed]
    agent: {python: "llama_index_app.py:cashier", context: {owner: Ada}}
    user: Go.
    fake: [{call: forget}, {say: Done.}]
    expect: {state: {owner: Ada}}
  - name: a handoff lasts
    tags: [passed]
    agent: {python: "llama_index_app.py:team"}
    turns:
      - {user: Go., fake: [{call: handoff, args: {to_agent: Till, reason: Money.}}, {say: Here.}]}
      - {user: Again., fake: [{call: door_code}, {say: Done.}]}
    expect: {calls: [{call: handoff, agent: Desk}, {call: door_code, agent: Till}], speakers: [Till, Till]}
  - name: calls in text are seen under watch
    tags: [passed]
    agent: {python: "llama_index_app.py:reacting", watch: ["kitchen:door_code"]}
    user: Go.
    fake: [{say: "Thought: Look.\nAction: door_code\nAction Input: {}"}, {say: "Thought: Known.\nAnswer: Done."}]
    expect: {calls: [{call: door_code, result: "42"}], reply: Done.}
  - name: the tools of an agent that stays idle are known
    tags: [passed]
    agent: {python: "llama_index_app.py:front"}
    user: Go.
    fake: [{say: Hello.}]
    expect: {calls: {never: [door_code]}}
  - name: a call in text is not lost behind a handoff
    tags: [error]
    agent: {python: "llama_index_app.py:mixed"}
    user: Go.
    fake:
      - {call: handoff, args: {to_agent: Till, reason: Money.}}
      - say: "Thought: Look.\nAction: door_code\nAction Input: {}"
      - say: "Thought: Known.\nAnswer: Done."
    expect: {calls: [handoff]}
