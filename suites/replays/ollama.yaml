# The same weights, recorded through Ollama. With a real model alone, a case needs no `fake` steps.
model: smollm2-360m-ollama
agent:
  instructions: You report the weather.
  tools:
    - name: get_weather
      description: Gives the weather in a city.
      parameters: {type: object, properties: {city: {type: string}}, required: [city]}
      returns: {celsius: 21}
  settings: {max_rounds: 3}
tags: [replay]

cases:
  - name: calls a tool
    user: What is the weather in Rome?
    expect:
      calls: [get_weather: {city: Rome}]
      reply: {$regex: \b21\b}
      usage: {input_tokens: {$lt: 1000}, output_tokens: {$lt: 60}} # as the server reported them

  - name: streams a call and a reply
    agent:
      settings: {stream: true}
    user: What is the weather in Lisbon?
    expect:
      calls: [get_weather: {city: Lisbon}]
      reply: {$regex: \b21\b}
