# Each case's tag is its right verdict, whatever the framework.
- name: text stays text
  tags: [passed]
  user: Go.
  fake: [{call: door_code}, {call: motto}, {say: "{{ results.door_code ~ result }}"}]
  expect:
    calls: [{call: door_code, result: "42"}, {call: motto, result: {$type: string, $eq: "true"}}]
    reply: 42true
- name: text is no number
  tags: [failed]
  user: Go.
  fake: [{call: door_code}, {say: Done.}]
  expect: {calls: [{call: door_code, result: 42}]}
- name: text is no truth value
  tags: [failed]
  user: Go.
  fake: [{call: motto}, {call: special}, {say: Done.}]
  expect: {calls: {requires: [{call: special, after: {call: motto, result: true}}]}}
- name: results keep their types
  tags: [passed]
  user: Go.
  fake: [{call: leftovers}, {call: special}, {say: "{{ result.name }}"}]
  expect:
    calls: [{call: leftovers, result: []}, {call: special, result: {name: soup, price: 4.5}}]
    reply: soup
- name: parallel results find their calls
  tags: [passed]
  user: Go.
  fake: [{calls: [{call: is_open, args: {day: 1}}, {call: is_open, args: {day: 9}}]}, {say: Done.}]
  expect:
    calls: [{call: is_open, args: {day: 1}, result: false}, {call: is_open, args: {day: 9}, result: true}]
- name: a tool raises
  tags: [failed]
  user: Go.
  fake: [{call: bake}, {say: Done.}]
  expect: {reply: Done.}
- name: an unknown tool
  tags: [failed]
  user: Go.
  fake: [{call: fry}, {say: Done.}]
  expect: {reply: Done.}
- name: wrong arguments
  tags: [failed]
  user: Go.
  fake: [{call: is_open, args: {night: 1}}, {say: Done.}]
  expect: {reply: Done.}
- name: a rejected call can be expected
  tags: [passed]
  user: Go.
  fake: [{call: is_open, args: {night: 1}}, {call: is_open, args: {day: 2}}, {say: Done.}]
  expect: {calls: [{call: is_open, error: true}, {call: is_open, result: true}]}
- name: a rejected call is no ground
  tags: [failed]
  tool_errors: allow
  user: Go.
  fake: [{call: is_open, args: {day: soon}}, {call: special}, {say: Done.}]
  expect: {calls: {requires: [{call: special, after: is_open}]}}
- name: converted arguments are caught
  tags: [failed]
  stubs: {"kitchen:deliver": {returns: sent}}
  user: Go.
  fake: [{call: deliver, args: {to: Ada, tip: "500"}}, {say: Done.}]
  expect: {calls: {never: [deliver: {tip: 500}]}}
- name: stubs reach tools that the framework holds
  tags: [passed]
  stubs:
    kitchen:deliver: [{returns: {id: 1}}, {returns: {id: 2}}]
    kitchen:is_open: {returns: true}
  user: Go.
  fake:
    - {call: deliver, args: {to: Ada}}
    - {call: deliver, args: {to: Bo}}
    - {call: is_open, args: {day: 1}}
    - say: Done.
  expect:
    calls: [{call: deliver, result: {id: 1}}, {call: deliver, result: {id: 2}}, {call: is_open, result: true}]
- name: the conversation carries
  tags: [passed]
  history:
    - {role: user, content: First.}
    - role: assistant
      tool_calls: [{id: call_1, type: function, function: {name: motto, arguments: "{}"}}]
    - {role: tool, tool_call_id: call_1, content: Old.}
    - {role: assistant, content: Noted.}
  turns:
    - {user: Second., fake: [{call: door_code}, {say: Two.}]}
    - {user: Third., fake: [{say: Three.}], expect: {python: "said.py:everything_once"}}
  expect: {calls: [{call: door_code, result: "42"}]}
- name: the speaker is known
  tags: [passed]
  user: Go.
  fake: [{call: motto}, {say: Done.}]
  expect: {speakers: [Cook], replies: {Cook: Done.}, calls: [{call: motto, agent: Cook}]}
- name: a typo in a name
  tags: [error]
  user: Go.
  fake: [{say: Done.}]
  expect: {calls: {never: [delivre]}}
- name: whether a tool ran is known
  tags: [passed]
  user: Go.
  fake: [{call: is_open, args: {night: 1}}, {call: motto}, {say: Done.}]
  expect: {calls: [{call: is_open, error: true, ran: false}, {call: motto, ran: true}]}
- name: no earlier case shows
  tags: [passed]
  user: Case apart.
  fake: [{say: Done.}]
  expect: {python: "said.py:only_this_case"}
