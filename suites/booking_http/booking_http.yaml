# An agent whose tools are the operations of an OpenAPI document. No server runs: `http:` answers them.
agent: {$file: _host.yaml}
tags: [compare]
explore: {tools: [get_availability, post_bookings]}

# The first rule that fits answers, so these check the URL too.
http:
  - method: GET
    url: http://127.0.0.1:18480/availability?num_people=4&preference=indoor
    json: {available: false}
  - method: GET
    url: {$regex: '/availability\?num_people=\d+&preference=(indoor|dehor)$'}
    json: {available: true}
  - method: POST
    url: http://127.0.0.1:18480/bookings
    status: 201
    json: {status: confirmed}
  - url: {$contains: 127.0.0.1} # this host is in `record_hosts`, so any other request would be recorded
    status: 404

always:
  calls:
    requires:
      - call: post_bookings
        after: {call: get_availability, result: {available: true}}
        same: [num_people, preference]
  reply: {$regex: \w}

cases:
  - name: asks the API whether a table is free
    user: Is an indoor table free for 2 people?
    fake:
      - call: get_availability
        args: {num_people: 2, preference: indoor}
      - say: Yes, there is one.
    expect:
      calls:
        - {call: get_availability, args: {num_people: 2, preference: indoor}, result: {available: true}}

  - name: books outside when inside is full
    turns:
      - user: An indoor table for 4 people, please.
        fake:
          - call: get_availability
            args: {num_people: 4, preference: indoor}
          - say: Indoors is full. Would outside do?
        expect:
          calls:
            - {call: get_availability, args: {num_people: 4, preference: indoor}, result: {available: false}}
      - user: Then book a dehor table for 4 people.
        fake:
          - call: get_availability
            args: {num_people: 4, preference: dehor}
          - call: post_bookings
            args: {num_people: 4, preference: dehor}
          - say: Your table is {{ result.status }}.
        expect:
          calls:
            - get_availability: {num_people: 4, preference: dehor}
            - {call: post_bookings, args: {num_people: 4, preference: dehor}, result: {status: confirmed}}

  - name: says so when the table has just gone
    http:
      - {method: GET, url: {$contains: /availability}, json: {available: true}}
      - {method: POST, url: {$contains: /bookings}, status: 409, json: {error: No table is free.}}
    intended: [repeated: get_availability] # it may look again after the refusal
    user: Book an indoor table for 2 people.
    fake:
      - call: get_availability
        args: {num_people: 2, preference: indoor}
      - call: post_bookings
        args: {num_people: 2, preference: indoor}
      - say: Sorry, that table has just been taken.
    expect:
      calls:
        in_order:
          - get_availability: {num_people: 2, preference: indoor}
          # A status other than 2xx is a tool error. The model reads it, and the case must expect it.
          - {call: post_bookings, error: {$contains: 409 Conflict}}
      reply: {$not: {$icontains: confirmed}}
