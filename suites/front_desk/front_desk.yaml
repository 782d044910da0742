# An orchestrator whose tools are two other agents. Their calls are nested under its own in the report.
agent:
  name: Desk
  instructions: You are a restaurant's front desk. Pass each question to the right tool.
  plugins: # each is one tool, with the agent's description and the parameter `message`
    meals: {agent: {$file: ../meals/_agent.yaml}}
    booking: {agent: {$file: ../booking/_agent.yaml}}
  settings: {max_rounds: 5}
tags: [compare]
explore: {tools: [meals, booking, get_calories, check_availability, make_booking]}

always:
  reply: {$regex: \w}

cases:
  - name: routes a food question to the meals agent
    tags: [smoke]
    user: How many calories are in a banana?
    fake:
      - {call: meals, args: {message: "{{ user }}"}} # the desk
      - {call: get_calories, args: {food: banana}} # the nutritionist
      - say: A banana has {{ result }} calories. # the nutritionist
      - say: "{{ results.meals }}" # the desk
    expect:
      calls: # nested calls count too, and `agent` says whose they are
        - {call: meals, agent: Desk, args: {message: {$icontains: banana}}}
        - {call: get_calories, agent: Nutritionist, args: {food: {$iequals: banana}}}
      reply: {$regex: \b105\b}

  - name: routes a booking to the host
    user: Book a dehor table for 6 people.
    fake:
      - {call: booking, args: {message: "{{ user }}"}}
      - {call: check_availability, args: &party {num_people: 6, preference: dehor}}
      - {call: make_booking, args: *party}
      - say: "{{ result }}"
      - say: "{{ results.booking }}"
    expect:
      calls:
        - {call: booking, agent: Desk, args: {message: {$regex: '(?i)\b(6|six)\b'}}}
        - {call: check_availability, agent: Host, args: *party}
        - {call: make_booking, agent: Host, args: *party}
      state: {booking.tables.dehor: [2, 4]} # the inner agents' plugins are in reach

  - name: answers a greeting by itself
    user: Good evening!
    fake: [say: Good evening. How can I help?]
    expect: {calls: []}
