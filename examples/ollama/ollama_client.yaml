# An outside agent on Ollama's own API. Its requests for `qwen3` go to this model instead.
model: smollm2-360m-ollama
agent: {python: "ollama_client.py:agent"}
tags: [replay]

cases:
  - name: calls a tool through the chat API
    user: What is the weather in Rome?
    expect:
      calls: [{call: get_weather, args: {city: Rome}, result: {celsius: 21}}]
      reply: {$regex: \b21\b}
      usage: {model_calls: 2, output_tokens: {$lt: 60}}

  - name: streams lines of JSON
    agent: {python: "ollama_client.py:streaming_agent"}
    user: What is the weather in Lisbon?
    expect:
      calls: [get_weather: {city: Lisbon}]
      reply: {$regex: \b21\b}
