# The same agent with no `http:`. Its host is in `record_hosts`, so the API's real answers were recorded,
# and a run needs no server. To record again:
#
#   python suites/booking_http/server.py &
#   agentbench record suites/booking_http/with_server.yaml --all
name: booking_http_with_server
agent: {$file: _host.yaml}
tags: [compare]

always:
  reply: {$regex: \w}

cases:
  - name: indoors is too small for four
    user: Is an indoor table free for 4 people?
    fake:
      - call: get_availability
        args: {num_people: 4, preference: indoor}
      - say: No, sorry.
    expect:
      calls:
        - {call: get_availability, args: {num_people: 4, preference: indoor}, result: {available: false}}

  - name: gets the smallest table that fits
    user: Book a dehor table for 3 people.
    fake:
      - {call: get_availability, args: &party {num_people: 3, preference: dehor}}
      - {call: post_bookings, args: *party}
      - say: You have a table with {{ result.seats }} seats.
    expect:
      calls:
        - {call: get_availability, args: *party, result: {available: true}}
        - {call: post_bookings, args: *party, result: {status: confirmed, seats: 4}}
