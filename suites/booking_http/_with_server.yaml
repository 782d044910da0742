# The same agent with no `http:`, so the API's answers are recorded and then replayed.
# The `_` keeps this suite out of a run of the folder. With `record_hosts = ["127.0.0.1:18480"]` in the settings:
#
#   python suites/booking_http/server.py &
#   agentbench record suites/booking_http/_with_server.yaml
#   agentbench run suites/booking_http/_with_server.yaml      # needs no server
name: booking_http_with_server
agent: {$file: _host.yaml}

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
      - call: get_availability
        args: {num_people: 3, preference: dehor}
      - call: post_bookings
        args: {num_people: 3, preference: dehor}
      - say: You have a table with {{ result.seats }} seats.
    expect:
      calls:
        includes:
          - {call: post_bookings, result: {status: confirmed, seats: 4}}
