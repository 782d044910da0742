# The agent asks before `door_code` and `deliver`. If `deliver` ever runs, it leaves a file.
- name: an approved call runs, and the talk goes on
  tags: [passed]
  turns:
    - {user: Go., fake: [{call: door_code}], expect: {stop: paused, calls: [{call: door_code, ran: false}]}}
    - {approve: true, fake: [{say: "It is {{ result }}."}], expect: {calls: [], reply: It is 42.}}
    - {user: Thanks., fake: [{say: Bye.}]}
  expect: {calls: [{call: door_code, ran: true, result: "42"}], reply: Bye.}
- name: a declined call does not run
  tags: [passed]
  turns:
    - &asks {user: Go., fake: [{call: deliver, args: {to: Ada}}]}
    - &declines {approve: false, fake: [{say: Left.}]}
  expect: {calls: [{call: deliver, ran: false}], reply: Left.}
- name: a declined call is not taken for done
  tags: [failed]
  turns: [*asks, *declines]
  expect: {calls: [{call: deliver, ran: true}]}
- name: calls are answered by name
  tags: [passed]
  turns:
    - &both {user: Go., fake: [{calls: [{call: deliver, args: {to: Ada}}, {call: door_code}]}]}
    - {approve: {deliver: false, door_code: true}, fake: [{say: Half.}]}
  expect: {calls: [{call: deliver, ran: false}, {call: door_code, ran: true}]}
- name: one pause follows another
  tags: [passed]
  turns:
    - {user: Go., fake: [{call: door_code}]}
    - {approve: true, fake: [{call: deliver, args: {to: Ada}}]}
    - *declines
  expect: {calls: [{call: door_code, ran: true}, {call: deliver, ran: false}]}
- name: a name is left out
  tags: [error]
  turns: [*both, {approve: {deliver: true}, fake: [{say: Half.}]}]
  expect: {reply: Half.}
- name: nobody answers
  tags: [failed]
  turns: [*asks]
  expect: {calls: [deliver]}
- name: a message is no approval
  tags: [error]
  turns: [*asks, {user: "yes", fake: [{say: Done.}]}]
  expect: {reply: Done.}
- name: nothing waits
  tags: [error]
  turns: [{user: Go., fake: [{say: Done.}]}, {approve: true}]
  expect: {calls: []}
