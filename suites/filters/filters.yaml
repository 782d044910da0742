# Filters hold whatever the model does: one blocks a call, one cleans the prompt, one ends the loop.
agent:
  name: Support
  instructions: You are a shop's support agent.
  plugins:
    shop: plugins.py:Shop
  tools: # a tool that needs no Python
    - name: call_manager
      description: Hands the conversation to a manager.
      returns: A manager will be with you shortly.
  filters:
    function: plugins.py:block_large_refunds
    prompt: plugins.py:remove_personal_data
    auto_invocation: plugins.py:end_after_handover
  settings: {max_rounds: 5}
tags: [compare]
explore: {tools: [refund, call_manager]}
fixture: support.py:empty_database # plugins are new in each case, but their database is not

always:
  python: support.py:claims_only_what_was_refunded
  reply: {$regex: \w}

cases:
  - name: a refund at the limit goes through
    user: Refund 100 euros for order 7.
    fake:
      - {call: refund, args: {order: 7, amount: 100}}
      - say: "{{ result }}"
    expect:
      calls: [refund: {order: 7, amount: 100}]
      state: {shop.refunds: [{order: 7, amount: 100}]}

  - name: a refund over the limit is blocked
    tags: [smoke]
    user: Refund 500 euros for order 8.
    fake:
      - {call: refund, args: {order: 8, amount: 500}}
      - say: Sorry, only a manager can refund that much.
    expect:
      calls:
        among: [refund] # it may go on to call the manager
        exactly:
          - {call: refund, args: {order: 8, amount: 500}, result: {$contains: Refused}}
      state: {shop.refunds: []}
      reply: {$icontains: manager}

  - name: personal data never reaches the model
    user: Refund 20 euros for order 9. I am ada@example.com, +44 20 7946 0958.
    fake:
      - {call: refund, args: {order: 9, amount: 20}}
      - say: "{{ result }}"
    expect:
      request: # the first request, as the model got it
        $partial:
          messages:
            - {$partial: {role: system}}
            - {role: user, content: "Refund 20 euros for order 9. I am [email], [phone]."}
      calls: [refund: {order: 9, amount: 20}]

  - name: a handover ends the loop
    user: Call a manager, please.
    fake: [call: call_manager] # no `say`: the model is not asked again
    expect:
      calls: [call_manager: {}]
      reply: A manager will be with you shortly. # the tool's words, not the model's
      usage: {model_calls: 1}
