agent: {python: "pydantic_ai_app.py:chef"}
cases:
  - name: a structured reply is a call too
    tags: [passed]
    user: Go.
    fake:
      - {call: ask_cook, args: {question: Sing.}}
      - {call: motto}
      - {say: Sung.}
      - {call: final_result, args: {name: soup, price: 2}}
    expect:
      calls: [{call: ask_cook, agent: Chef, result: Sung.}, {call: motto, agent: Cook}, final_result]
      reply: {$json: {name: soup, price: 2}}
      speakers: [Cook, Chef]
  - name: a tool object and a decorated function are stubbed
    tags: [passed]
    stubs: {"pydantic_ai_app:van": {returns: 7}, "pydantic_ai_app:ask_cook": {returns: Mute.}}
    user: Go.
    fake:
      - {call: deliver, args: {to: Ada}}
      - {call: ask_cook, args: {question: Sing.}}
      - {call: final_result, args: {name: soup, price: 2}}
    expect: {calls: {includes: [{call: deliver, result: 7}, {call: ask_cook, result: Mute.}]}}
  - name: a tool takes its arguments as one model
    tags: [passed]
    agent: {python: "pydantic_ai_app.py:host"}
    user: Go.
    fake: [{call: book, args: {seats: 6}}, {say: Done.}]
    expect: {calls: [{call: book, args: {seats: 6}, ran: true, result: 6}]}
  - name: a stream
    tags: [passed]
    agent: {python: "pydantic_ai_app.py:streamed"}
    user: Go.
    fake: [{call: door_code}, {say: Done.}]
    expect: {calls: [{call: door_code, result: {$type: string}, agent: Cook}], reply: Done.}
  - name: a model that cannot be seen
    tags: [error]
    agent: {python: "pydantic_ai_app.py:unseen"}
    user: Go.
    expect: {calls: []}
  - name: a deferred call gets its result from outside
    tags: [passed]
    agent: {python: "pydantic_ai_app.py:careful"}
    turns: [{user: Go., fake: [{call: ask_outside}]}, {resume: Sunny., fake: [{say: Done.}]}]
    expect: {calls: [{call: ask_outside, result: Sunny.}]}
  - name: a function makes the context
    tags: [passed]
    agent: {python: "pydantic_ai_app.py:cashier", context: "kitchen.py:new_purse"}
    user: Go.
    fake: [{call: spend, args: {coins: 3}}, {say: Done.}]
    expect: {state: {coins: 7}}
  - name: a context with a misspelt key
    tags: [error]
    agent: {python: "pydantic_ai_app.py:cashier", context: {owner: Ada, coins: 1, cions: 2}}
    user: Go.
    fake: [{say: Done.}]
    expect: {reply: Done.}
  - name: no context
    tags: [failed]
    agent: {python: "pydantic_ai_app.py:cashier"}
    user: Go.
    fake: [{call: spend, args: {coins: 3}}, {say: Done.}]
    expect: {reply: Done.}
