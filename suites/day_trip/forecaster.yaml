# The other cases stub the forecaster, so this one runs it. Its result changes from run to run,
# which a recording could not follow: ../replays/changing_world.yaml shows what to do then.
agent: {$file: _agent.yaml}
tags: [scripted]

cases:
  - name: gives some weather for the city
    user: What is the weather in Aosta?
    fake:
      - {call: get_forecast, args: {city: Aosta}}
      - say: "{{ result }}"
    expect:
      calls:
        - call: get_forecast
          args: {city: Aosta}
          result: {$regex: '^It is (sunny|cloudy|rainy|snowy) in Aosta\.$'}
      reply: {$contains: Aosta}
