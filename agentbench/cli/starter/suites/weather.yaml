agent:
  instructions: You report the weather. Look it up, and never guess.
  plugins:
    weather: weather.py:Weather

cases:
  - name: looks up the temperature
    user: How warm is it in Lisbon?
    # What the fake model answers, one step for each request. A real model ignores this.
    fake:
      - call: get_temperature
        args: {city: Lisbon}
      - say: It is {{ result }} degrees in Lisbon.
    # What has to hold, whichever model answers.
    expect:
      calls:
        - get_temperature: {city: Lisbon}
      reply: {$contains: "21"}

  - name: small talk needs no tool
    user: Good morning!
    fake:
      - say: Good morning! Ask me about the weather.
    expect:
      calls: []
