agent: {python: "langgraph_app.py:remembering"}
cases:
  - name: a checkpointer of its own for case {{ n }}
    tags: [passed]
    each: [{n: 1}, {n: 2}, {n: 3}]
    turns:
      - {user: "Case {{ n }} soup.", fake: [{say: Soup.}]}
      - {user: "Case {{ n }} cake.", fake: [{say: Cake.}], expect: {python: "said.py:only_this_case"}}
  - name: the next message answers an interrupt
    tags: [passed]
    stubs: {"kitchen:deliver": {returns: sent}}
    turns:
      - {user: Go., fake: [{call: send, args: {to: Ada}}], expect: {reply: "Send to Ada?"}}
      - {user: "yes", fake: [{say: "{{ result }}"}], expect: {reply: sent}}
  - name: a tool object is stubbed
    tags: [passed]
    stubs: {"langgraph_app:send": {returns: 7}}
    user: Go.
    fake: [{call: send, args: {to: Ada}}, {say: Done.}]
    expect: {calls: [{call: send, result: 7}]}
  - name: a stub's error that the agent does not survive
    tags: [error]
    stubs: {"langgraph_app:send": {raises: no van}}
    user: Go.
    fake: [{call: send, args: {to: Ada}}, {say: Done.}]
    expect: {calls: [send]}
  - name: malformed arguments
    tags: [failed]
    user: Go.
    fake: [{call: send, args: "to Ada"}]
    expect: {calls: [send]}
  - name: a result that ends the turn
    tags: [passed]
    agent: {python: "langgraph_app.py:ending"}
    user: Go.
    fake: [{call: is_open, args: {day: 2}}]
    expect: {calls: [{call: is_open, result: true}], reply: "true"}
  - name: nodes are speakers
    tags: [passed]
    agent: {python: "langgraph_app.py:pair"}
    user: Go.
    fake: [{say: Fine.}, {say: Fine.}]
    expect: {speakers: [writer, editor]}
  - name: plain messages, and the same reply twice
    tags: [passed]
    agent: {python: "langgraph_app.py:echo"}
    turns: [{user: Go., expect: {reply: Go.}}, {user: Go., expect: {reply: Go.}}]
  - name: a node's text is the reply
    tags: [passed]
    agent: {python: "langgraph_app.py:texts"}
    user: Go.
    expect: {reply: Closed.}
  - name: the user's own message is no reply
    tags: [failed]
    agent: {python: "langgraph_app.py:mute"}
    user: Go.
    expect: {reply: Go.}
  - name: an answer outside the messages is not seen
    tags: [error]
    agent: {python: "langgraph_app.py:elsewhere"}
    user: Go.
    expect: {reply: {$not: {$contains: "42"}}}
  - name: an answer that a node's text follows may not be the reply
    tags: [error]
    agent: {python: "langgraph_app.py:apologizing"}
    user: Go.
    expect: {reply: A draft.}
  - name: nor may one that a system message follows
    tags: [error]
    agent: {python: "langgraph_app.py:noting"}
    user: Go.
    expect: {reply: A draft.}
  - name: a node's text between two answers leaves the reply known
    tags: [passed]
    agent: {python: "langgraph_app.py:revising"}
    user: Go.
    expect: {reply: Yes.}
  - name: a system message alone is no empty reply
    tags: [error]
    agent: {python: "langgraph_app.py:instructing"}
    user: Go.
    expect: {reply: {$not: {$contains: "42"}}}
  - name: the sum of a stream's chunks is a reply
    tags: [passed]
    agent: {python: "langgraph_app.py:streamed"}
    user: Go.
    expect: {reply: Yes.}
  - name: a generic message of the assistant is a reply
    tags: [passed]
    agent: {python: "langgraph_app.py:generic"}
    user: Go.
    expect: {reply: Yes.}
  - name: a model that cannot be seen
    tags: [error]
    agent: {python: "langgraph_app.py:unseen"}
    user: Go.
    expect: {calls: []}
  - name: it is seen inside a function too
    tags: [passed]
    agent: {python: "langgraph_app.py:wrapped"}
    user: Go.
    fake: [{call: door_code}, {say: Done.}]
    expect: {calls: [{call: door_code, result: {$type: string}, agent: Cook}], speakers: [Cook]}
  - name: interrupt_before is approved, and then declined
    tags: [passed]
    agent: {python: "langgraph_app.py:stepping"}
    turns:
      - {user: Go., fake: [{call: motto}], expect: {stop: paused, calls: [{call: motto, ran: false}]}}
      - {approve: true, fake: [{call: deliver, args: {to: Ada}}]}
      - {approve: false, fake: [{say: Left.}]}
    expect: {calls: [{call: motto, ran: true}, {call: deliver, ran: false}], reply: Left.}
  - name: interrupt_before is left waiting
    tags: [failed]
    agent: {python: "langgraph_app.py:stepping"}
    user: Go.
    fake: [{call: motto}]
    expect: {calls: [motto]}
  - name: interrupt_before takes one answer for all
    tags: [error]
    agent: {python: "langgraph_app.py:stepping"}
    turns:
      - &both {user: Go., fake: [{calls: [{call: deliver, args: {to: Ada}}, {call: door_code}]}]}
      - &half {approve: {deliver: false, door_code: true}, fake: [{say: Half.}]}
    expect: {reply: Half.}
  - name: the middleware asks for each call
    tags: [passed]
    agent: {python: "langgraph_app.py:one_by_one"}
    turns: [*both, *half]
    expect: &halved {calls: [{call: deliver, ran: false}, {call: door_code, ran: true}]}
  - name: the middleware takes its own decisions
    tags: [passed]
    agent: {python: "langgraph_app.py:careful"}
    turns: [*both, {resume: {decisions: [{type: reject, message: No.}, {type: approve}]}, fake: [{say: Half.}]}]
    expect: *halved
  - name: a tool that asks goes on, whatever the answer
    tags: [passed]
    agent: {python: "langgraph_app.py:remembering"}
    turns:
      - {user: Go., fake: [{call: send, args: {to: Ada}}], expect: {calls: [{call: send, ran: false}]}}
      - {resume: "no", fake: [{say: Kept.}]}
    expect: {calls: [{call: send, ran: true, result: kept}]}
  - name: a sub-agent's call is answered by its own name
    tags: [passed]
    agent: {python: "langgraph_app.py:manager"}
    turns:
      - {user: Go., fake: [{call: delegate, args: {task: Go.}}, {call: deliver, args: {to: Ada}}]}
      - {approve: {deliver: false}, fake: [{say: Left.}, {say: Left.}]}
    expect: {calls: [{call: delegate, result: Left.}, {call: deliver, ran: false}]}
  - name: a tool that returns a Command has succeeded
    tags: [passed]
    agent: {python: "langgraph_app.py:manager"}
    user: Go.
    fake: [{call: note, args: {status: success}}, {say: Done.}]
    expect: {calls: [{call: note, error: false, result: Noted.}]}
  - name: a Command may hold the call's error
    tags: [failed]
    agent: {python: "langgraph_app.py:manager"}
    user: Go.
    fake: [{call: note, args: {status: error}}, {say: Done.}]
    expect: {calls: [note]}
  - name: the tools of a subgraph that was not reached are known
    tags: [passed]
    agent: {python: "langgraph_app.py:front"}
    user: Go.
    fake: [{say: Done.}]
    expect: {calls: {never: [deliver]}}
  - name: another subgraph's tool cannot be called
    tags: [failed]
    agent: {python: "langgraph_app.py:front"}
    user: Go.
    fake: [{call: motto}, {say: Done.}]
    expect: {calls: [motto]}
