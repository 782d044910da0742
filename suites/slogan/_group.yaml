group:
  agents:
    - name: Copywriter
      description: Writes slogans.
      instructions: You are a copywriter. Reply with one short slogan and nothing else.
    - name: Director
      description: Approves or rejects a slogan.
      instructions: You are an art director. If the slogan is good, reply "Approved". If not, reply "Not approved" and say why.
  selection: round_robin
  termination:
    agents: [Director] # the copywriter cannot approve its own work
    reply: {$regex: '(?i)^\W*approved\b'} # `$icontains` would take "Not approved" for a yes
  max_iterations: 10
