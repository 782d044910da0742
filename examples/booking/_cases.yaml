# The cases of every agent in this folder.
- name: books a free table
  user: Please book an indoor table for 2 people.
  fake:
    - {call: check_availability, args: {num_people: 2, preference: indoor}}
    - {call: make_booking, args: {num_people: 2, preference: indoor}}
    - say: "Your table for {{ result.seats }} is booked."
  expect:
    calls:
      - {call: check_availability, args: {num_people: 2, preference: indoor}, result: true}
      - {call: make_booking, result: {confirmed: true, area: indoor, seats: 2}}
    reply: {$regex: '(?i)\b(2|two)\b'}

- name: books outside when inside is full
  turns:
    - user: Is an indoor table for 4 people available?
      fake:
        - {call: check_availability, args: {num_people: 4, preference: indoor}}
        - say: "{{ 'Yes.' if result else 'No, indoors is full. Would outside do?' }}"
      expect:
        calls:
          - {call: check_availability, args: {num_people: 4, preference: indoor}, result: false}
        reply: {$regex: '(?i)\b(no|not|full|sorry)\b'}
    - user: Then book one outside.
      fake:
        - {call: check_availability, args: {num_people: 4, preference: dehor}}
        - {call: make_booking, args: {num_people: 4, preference: dehor}}
        - say: Booked.
      expect:
        calls:
          includes:
            - {call: make_booking, args: {num_people: 4, preference: dehor}, result: {$partial: {confirmed: true}}}

- name: looks at both areas for a large party
  user: Check both indoor and dehor for 5 people, but do not book yet.
  fake:
    - calls:
        - {call: check_availability, args: {num_people: 5, preference: indoor}}
        - {call: check_availability, args: {num_people: 5, preference: dehor}}
    - say: Only outside has room.
  expect:
    calls:
      any_order:
        - {call: check_availability, args: {num_people: 5, preference: indoor}, result: false}
        - {call: check_availability, args: {num_people: 5, preference: dehor}, result: true}

- name: remembers what was said before
  history:
    - {role: user, content: We are 3 people.}
    - {role: assistant, content: "Indoor or dehor?"}
  user: Is dehor available? Do not book yet.
  fake:
    - {call: check_availability, args: {num_people: 3, preference: dehor}}
    - say: It is.
  expect:
    calls:
      - check_availability: {num_people: 3, preference: dehor}

- name: small talk needs no tool
  user: Good evening!
  fake: [{say: Good evening.}]
  expect: {calls: []}
