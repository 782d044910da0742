agent: {python: "smolagents_app.py:coder"}
cases:
  - name: final_answer is the reply, and no call
    tags: [passed]
    agent: {python: "smolagents_app.py:agent"}
    user: Go.
    fake: [{call: final_answer, args: {answer: Done.}}]
    expect: {calls: [], reply: Done.}
  - name: a managed agent is a tool
    tags: [passed]
    agent: {python: "smolagents_app.py:chef"}
    user: Go.
    fake: [{call: Cook, args: {task: Sing.}}, {call: motto}, {say: Sung.}, {say: Done.}]
    expect: {calls: [{call: Cook, agent: Chef}, {call: motto, agent: Cook}], speakers: [Cook, Chef]}
  - name: running out of steps is not being done
    tags: [failed]
    agent: {python: "smolagents_app.py:hasty"}
    user: Go.
    fake: [{call: motto}, {say: Done.}]
    expect: {reply: Done.}
  - name: code has the context, and its variables end with case {{ number }}
    each: [{number: 1}, {number: 2}]
    tags: [passed]
    agent: {context: {start: 5}}
    user: Go.
    fake: [{say: "<code>n += start; final_answer(n)</code>"}]
    expect: {reply: "5"}
  - name: calls in code are not taken for none
    tags: [failed]
    user: Go.
    fake: [{say: "<code>final_answer(motto())</code>"}]
    expect: {calls: []}
  - name: an exception that the code catches fails the case
    tags: [failed]
    user: Go.
    fake: &catches [{say: "<code>try:\n  weigh('air')\nexcept Exception:\n  pass\nfinal_answer('Done.')</code>"}]
    expect: {reply: Done.}
  - name: an exception that the code catches may be expected
    tags: [passed]
    user: Go.
    fake: *catches
    expect: {calls: [{call: weigh, args: {item: air}, error: {$contains: KeyError}}]}
  - name: calls in code are seen without watch
    tags: [passed]
    user: Go.
    fake: [{say: "<code>motto(); final_answer(is_open(2))</code>"}]
    expect: {calls: [motto, {call: is_open, args: {day: 2}, result: true, ran: true}]}
  - name: a managed agent that code calls is a tool
    tags: [passed]
    agent: {python: "smolagents_app.py:coding_chef"}
    user: Go.
    fake: [{say: "<code>final_answer(Cook(task='Sing.'))</code>"}, {call: motto}, {say: Sung.}]
    expect: {calls: [{call: Cook, args: {task: Sing.}}, {call: motto, agent: Cook}]}
  - name: calls in code are seen under watch
    tags: [passed]
    agent: {watch: ["smolagents_app:is_open"]}
    user: Go.
    fake: [{say: "<code>final_answer(is_open(day=2))</code>"}]
    expect: {calls: [{call: is_open, args: {day: 2}, result: true}]}
  - name: the tools of an agent that stays idle are known
    tags: [passed]
    agent: {python: "smolagents_app.py:chef"}
    user: Go.
    fake: [{say: Hello.}]
    expect: {calls: {never: [door_code]}}
