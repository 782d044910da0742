# A real model and a real API in one cassette. The API is suites/booking_http/server.py.
model: smollm2-360m
agent: {$file: ../booking_http/_host.yaml}
tags: [replay]

cases:
  - name: asks the API
    user: Is an indoor table free for 4 people?
    expect:
      calls:
        - {call: get_availability, args: {num_people: 4, preference: indoor}, result: {available: false}}
      reply: {$regex: \w}
