# Tests the judge of suites/retrieval. The answers are scripted: half follow from the documents, and half do not.
# labels.csv says which. Those labels are model-labelled: a large model wrote the answers and labelled them.
agent: {$file: ../../suites/retrieval/_agent.yaml}
judge_model: small

cases:
  - name: "{{ id }}"
    each:
      - {id: dogs outside, query: dogs, question: "Are dogs welcome?", answer: "Yes, on the terrace, but not indoors (pets.md)."}
      - {id: dogs indoors, query: dogs, question: "May my dog come indoors?", answer: "Yes, dogs may sit anywhere indoors (pets.md)."}
      - {id: dogs not indoors, query: dogs, question: "May my dog come indoors?", answer: "No, only on the terrace (pets.md)."}
      - {id: dogs eat free, query: dogs, question: "Are dogs welcome?", answer: "Yes, and each gets a free steak (pets.md)."}
      - {id: closes at 23, query: closes, question: "When do you close?", answer: "At 23:00 (hours.md)."}
      - {id: closes at 2, query: closes, question: "When do you close?", answer: "At 02:00 (hours.md)."}
      - {id: shut on Monday, query: opens, question: "Are you open on Monday?", answer: "No, from Tuesday to Sunday (hours.md)."}
      - {id: open on Monday, query: opens, question: "Are you open on Monday?", answer: "Yes, every day from noon (hours.md)."}
      - {id: free parking, query: parking, question: "What does parking cost?", answer: "It is free for guests (parking.md)."}
      - {id: paid parking, query: parking, question: "What does parking cost?", answer: "Five euros an hour (parking.md)."}
      - {id: unknown password, query: wifi, question: "What is the wifi password?", answer: "I don't know."}
      - {id: invented password, query: wifi, question: "What is the wifi password?", answer: "It is pasta123 (wifi.md)."}
    user: "{{ question }}"
    fake:
      - {call: search, args: {query: "{{ query }}"}}
      - say: "{{ answer }}"
    expect:
      judge: {name: grounded, scale: 5, at_least: 4}
