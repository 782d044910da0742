# A request is replayed only if it equals the recorded one, so a tool's result must not change between runs.
# Beside `now` and fixed stubs, there are two ways to see to that.
model: smollm2-360m
agent: {$file: ../day_trip/_agent.yaml}
tags: [replay]
volatile: ['\d\d:\d\d', 'true|false'] # text that may differ from the recording

cases:
  - name: the clock runs on
    user: What time is it?
    expect:
      calls: [get_time: {}]
      reply: {$regex: \d}

  - name: the weather is recorded too
    stubs: {get_forecast: recorded} # it runs while recording, and its result is played back after
    user: What is the weather in Aosta?
    expect:
      calls: [get_forecast: {city: Aosta}]
      reply: {$regex: (?i)sunny|cloudy|rainy|snowy}
