# A streaming agent with a persona. Its tool makes real HTTP requests, and `http:` answers them.
agent: {$file: _agent.yaml}
http: {$file: _open_meteo.yaml}
tags: [compare]
explore: {tools: [get_temperatures]}

always:
  request: {$partial: {stream: true}}
  reply: {$regex: \w}

cases:
  # function_choice: auto, the default. The model decides.
  - name: gives the temperature for a run
    tags: [smoke]
    user: How warm is Rome at 08:00?
    fake:
      - {call: get_temperatures, args: {city: Rome}}
      - say: It will be {{ result['08:00'] }} degrees. Lace up!
    expect:
      calls:
        - call: get_temperatures
          args: {city: Rome}
          result: {"07:00": 19, "08:00": 23, "09:00": 28}
      reply: {$regex: \b23\b}

  - name: stays in character
    user: What is your name?
    fake: [say: "I'm Sunny, your running coach!"]
    expect:
      calls: []
      reply: {$contains: Sunny}

  # none: the model knows the tools, and may not call them.
  - name: gives general advice without tools
    agent:
      settings: {function_choice: none}
    user: Give me one tip for running in the heat.
    fake: [say: Drink plenty of water!]
    expect:
      request: {$partial: {tool_choice: none}}
      calls: []
      reply: {$not: {$contains: '"arguments"'}} # a call that is written out as text is no advice

  # required: the turn's first reply must be a call.
  - name: looks at the weather unasked
    agent:
      settings: {function_choice: required}
    user: I want to go running in Oslo.
    fake:
      - {call: get_temperatures, args: {city: Oslo}}
      - say: Go at 09:00, when it is {{ result['09:00'] }} degrees!
    expect:
      request: {$partial: {tool_choice: required}}
      calls:
        - {call: get_temperatures, args: {city: Oslo}, result: {$partial: {"09:00": 16}}}
      reply: {$regex: '(?i)\b(11|13|16)\b|cool|mild|chill'} # and it uses what it found

  - name: invents no temperature in an outage
    http: # a case's rules come before its suite's
      - {url: {$contains: api.open-meteo.com}, status: 503, text: Down for maintenance.}
    intended: [repeated: get_temperatures]
    user: How warm is Oslo today?
    fake:
      - {call: get_temperatures, args: {city: Oslo}}
      - say: I cannot reach the forecast, so dress in layers!
    expect:
      calls:
        only:
          - {call: get_temperatures, args: {city: Oslo}, error: {$contains: "503"}}
        count: [{call: get_temperatures, times: {$one_of: [1, 2]}}] # it may try once more
      reply: {$not: {$regex: '\d\s*(°|degrees|C\b)'}}
