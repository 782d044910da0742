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
    tags: [error]
    user: Go.
    fake: [{say: "<code>final_answer(motto())</code>"}]
    expect: {calls: []}
  - name: calls in code are seen under watch
    tags: [passed]
    agent: {watch: ["smolagents_app:is_open"]}
    user: Go.
    fake: [{say: "<code>final_answer(is_open(day=2))</code>"}]
    expect: {calls: [{call: is_open, args: {day: 2}, result: true}]}
