# A model grades how well an answer follows from the documents. The grade is a score in the results.
agent: {$file: _agent.yaml}
judge_model: smollm2-360m
tags: [replay]

cases:
  - name: stays with what the document says
    user: Are dogs welcome?
    fake:
      - {call: search, args: {query: dogs}}
      - say: "{{ result[0].text }} (Source: {{ result[0].source }})"
    expect:
      calls: [search: {query: dogs}]
      # `at_least: 1` only records the grade, since examples/retrieval shows that this judge cannot be trusted.
      judge: {name: grounded, scale: 5, at_least: 1}
