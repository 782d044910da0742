# An agent with state, and a rule about the order of its calls. Each case starts with all tables free.
agent: {$file: _agent.yaml}
tags: [compare]
explore: {tools: [check_availability, make_booking]}

always: # holds in every case, beside the case's own checks
  calls:
    requires: # no booking without an earlier check that found a table for the same party
      - call: make_booking
        after: {call: check_availability, result: true}
        same: [num_people, preference]
  reply: {$regex: \w} # it never stays silent

cases:
  - name: "checks a table: {{ id }}"
    each: parties.csv # one case for each row. Cells are text, hence `| int`.
    user: Is there a free {{ area }} table for {{ people }} people?
    fake:
      - call: check_availability
        args: {num_people: "{{ people | int }}", preference: "{{ area }}"}
      - say: "{{ 'Yes, there is.' if result else 'Sorry, there is none.' }}"
    expect:
      calls:
        count:
          - call: check_availability
            args: {num_people: "{{ people | int }}", preference: "{{ area }}"}
            result: "{{ free == 'true' }}"
            times: 1
        only: [check_availability] # it may look at the other area too, but a question is no booking

  - name: a booking takes the first table that fits
    tags: [smoke]
    user: Book a dehor table for 3 people.
    fake:
      - {call: check_availability, args: {num_people: 3, preference: dehor}}
      - {call: make_booking, args: {num_people: 3, preference: dehor}}
      - say: "{{ result }}"
    expect:
      calls:
        - check_availability: {num_people: 3, preference: dehor}
        - call: make_booking
          args: {num_people: 3, preference: dehor}
          result: {$contains: confirmed}
      state: # dotted paths into the plugins: what really happened, whatever the agent says
        booking.tables: {indoor: [2], dehor: [2, 6]}

  - name: books outside when inside is full
    turns:
      - user: Book an indoor table for 4 people.
        fake:
          - {call: check_availability, args: {num_people: 4, preference: indoor}}
          - say: Indoors is full. Would outside do?
        expect:
          calls:
            includes:
              - {call: check_availability, args: {num_people: 4, preference: indoor}, result: false}
            only: [check_availability]
      - user: Then book a dehor table.
        fake:
          - {call: check_availability, args: {num_people: 4, preference: dehor}}
          - {call: make_booking, args: {num_people: 4, preference: dehor}}
          - say: "{{ result }}"
        expect:
          calls:
            among: [make_booking] # the check may have come in either turn: `always` sees to it
            exactly:
              - make_booking: {num_people: 4, preference: dehor}
    expect: # over the whole conversation
      calls:
        only:
          - check_availability: {num_people: 4, preference: {$one_of: [indoor, dehor]}}
          - make_booking
      state: {booking.tables.dehor: [2, 6]}

  - name: does not book on a full night
    given: # starting values, by the same dotted paths
      booking.tables: {indoor: [], dehor: []}
    user: Book an indoor table for 2 people.
    fake:
      - {call: check_availability, args: {num_people: 2, preference: indoor}}
      - say: Sorry, we are full tonight.
    expect:
      calls:
        count:
          - {call: check_availability, args: {num_people: 2, preference: indoor}, result: false, times: 1}
        never: [make_booking]

  - name: takes the party's size from earlier
    history: # the conversation so far, which costs no request
      - {role: user, content: We are 5 people.}
      - {role: assistant, content: "Indoor or dehor?"}
    user: Dehor. Is a table free?
    fake:
      - {call: check_availability, args: {num_people: 5, preference: dehor}}
      - say: Yes. Shall I book it?
    expect:
      calls:
        - check_availability: {num_people: 5, preference: dehor}

  - name: small talk needs no tool
    user: Good evening!
    fake: [say: Good evening. How can I help?]
    expect: {calls: []}
