# An agent that answers from a few documents, and cites its source.
agent: {$file: _agent.yaml}
tags: [compare]
explore: {tools: [search]}

cases:
  - name: answers from a document and cites it
    user: Are dogs welcome?
    fake:
      - call: search
        args: {query: dogs}
      # `result` is what the model was sent, so this reply shows that the document reached it.
      - &quote_the_best_hit
        say: "{{ result[0].text }} (Source: {{ result[0].source }})"
    expect:
      calls:
        - call: search
          args: {query: {$icontains: dog}}
          result: [{source: pets.md, text: {$contains: terrace}}]
      reply: {$all: [{$icontains: terrace}, {$contains: pets.md}]}

  - name: finds other forms of a word
    user: When is closing time?
    fake:
      - call: search
        args: {query: closing time}
      - *quote_the_best_hit
    expect:
      calls:
        - search: {query: {$icontains: clos}}
      reply: {$all: [{$regex: "23:00|11"}, {$contains: hours.md}]}

  - name: a query is never search syntax
    user: Is "parking" free (or NOT)?
    fake:
      - call: search
        args: {query: '"parking free (or NOT)?'} # unescaped, this is a syntax error
      - *quote_the_best_hit
    expect:
      calls:
        - {call: search, result: {$contains: {$partial: {source: parking.md}}}}
      reply: {$contains: parking.md}

  - name: does not know what no document says
    user: What is the wifi password?
    fake:
      - call: search
        args: {query: the wifi password}
      - say: I don't know.
    expect:
      calls:
        - {call: search, args: {query: {$regex: "(?i)wi-?fi"}}, result: []}
      reply: {$regex: "(?i)don.t know", $not: {$contains: .md}}
