# What the kernel does when a model or a tool goes wrong. No real model errs on cue, so these cases
# have a file of their own, without the tag `compare`.
agent: {$file: _agent.yaml}
tags: [scripted]
timeout: 30 # seconds for a case, which hold against a blocking tool too
max_requests: 5 # the model requests that a turn may make

cases:
  - name: malformed JSON goes back to the model
    user: Is there a free indoor table for 2 people?
    fake:
      - call: check_availability
        args: '{"num_people": 2, "prefer' # text is sent as it stands
      - &mended {call: check_availability, args: {num_people: 2, preference: indoor}}
      - say: Yes, there is.
    expect:
      calls:
        # A rejected call fails the case, unless a pattern with `error` expects it.
        - {call: check_availability, error: {$contains: JSON}}
        - &found {call: check_availability, args: {num_people: 2, preference: indoor}, result: true}
      reply: Yes, there is. # only a script has a known wording

  - name: a wrong type goes back to the model
    user: Is there a free indoor table for a couple?
    fake:
      - {call: check_availability, args: {num_people: a couple, preference: indoor}}
      - *mended
      - say: Yes, there is.
    expect:
      calls:
        - call: check_availability
          args: {num_people: a couple, preference: indoor}
          error: {$contains: num_people} # the docstring says `int`
        - *found
      reply: Yes, there is.

  - name: the tool's own exception goes back to the model
    tool_errors: allow # the blunt way: any call may fail
    user: Is there a free table inside for 2 people?
    fake:
      - {call: check_availability, args: {num_people: 2, preference: inside}}
      - say: "{{ result }}" # after a failed call, this is the error
    expect:
      calls:
        - check_availability: {num_people: 2, preference: inside}
      reply: {$contains: must be "indoor" or "dehor"}

  - name: a retry after a lost answer books twice
    description: make_booking is not idempotent. This case documents what a blind retry costs.
    stubs:
      make_booking: # one stub for each call in turn
        - {real: true, raises: The connection timed out.} # it takes effect, and then fails
        - real
    user: Book a dehor table for 4 people.
    fake:
      - {call: check_availability, args: &party {num_people: 4, preference: dehor}}
      - {call: make_booking, args: *party}
      - {call: make_booking, args: *party}
      - say: "{{ result }}"
    expect:
      calls: [check_availability: *party, make_booking: *party, make_booking: *party]
      state: {booking.tables.dehor: [2]}
      reply: {$contains: dehor table for 4}

  - name: a call can be checked without running it
    agent:
      settings: {invoke: false} # the turn ends with the model's first reply
    user: Book a dehor table for 4 people.
    fake: [{call: make_booking, args: *party}]
    expect:
      calls:
        - make_booking: {$schema: {required: [num_people, preference]}, $partial: *party}
      state: {booking.tables.dehor: [2, 4, 6]}

  - name: a model that goes round in circles is stopped
    agent: # merged over the suite's
      settings: {max_rounds: 2}
    user: Is there a free indoor table for 2 people?
    fake: [*mended, *mended]
    expect:
      calls: [*found, *found]
      stop: max_rounds # a limit fails the case unless it is expected
