# The agent's `spend` takes coins from its context.
- name: it lasts through the case
  tags: [passed]
  agent: &ada {context: {owner: Ada, coins: 10}}
  turns:
    - &three {user: Go., fake: [{call: spend, args: {coins: 3}}, {say: "{{ result }}"}]}
    - *three
  expect: {reply: Ada has 4, state: {coins: 4}}
- name: given starts from it
  tags: [passed]
  agent: *ada
  given: {coins: 50}
  turns: [*three]
  expect: {reply: Ada has 47}
- name: a change is not missed
  tags: [failed]
  agent: *ada
  turns: [*three]
  expect: {state: {coins: 10}}
