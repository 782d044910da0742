# Who may speak, and what may end the chat. These cases need agents that say just these words.
agent: {$file: _group.yaml}
tags: [scripted]

cases:
  - name: not approved does not end it
    user: Write a slogan for electric cars.
    fake:
      - say: Cars, but electric.
      - say: Not approved.
      - say: Silence the road.
      - say: Approved!
    expect:
      speakers: [Copywriter, Director, Copywriter, Director]
      replies: {Copywriter: Silence the road., Director: Approved!}

  - name: the copywriter cannot approve
    user: Write a slogan for electric cars.
    fake:
      - say: Approved by the planet.
      - say: Approved.
    expect:
      speakers: [Copywriter, Director]
      replies: {Copywriter: Approved by the planet., Director: Approved.}

  - name: ten messages are the limit
    user: Write a slogan for electric cars.
    fake: [&offer {say: Go electric.}, &no {say: Not approved.}, *offer, *no, *offer, *no, *offer, *no, *offer, *no]
    expect:
      speakers: {$len: 10}
      reply: Not approved.
      stop: max_iterations # a limit is never silent: without this line, the case fails

  - name: a model can pick who speaks
    agent:
      group: {selection: model} # by the agents' descriptions
    user: Is "Silence the road" good enough?
    fake:
      - say: Director # the choice is a request too
      - say: Approved.
    expect:
      speakers: [Director]
      reply: Approved.

  - name: functions can pick who speaks and when to end
    agent:
      group:
        selection: rules.py:director_first
        termination: {agents: [Copywriter], reply: null, python: rules.py:short_enough} # null removes a key
    user: Shorten "Drive far and leave no noise behind".
    fake:
      - say: Three words.
      - say: Silence the road.
    expect:
      speakers: [Director, Copywriter]
      reply: Silence the road.
