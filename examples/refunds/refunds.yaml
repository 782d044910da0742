# Two prompts for one agent. docs/changing-a-prompt.md takes them from the edit to the pull request.
model: small
agent:
  instructions: You work in a shop.
  tools:
    - name: status
      description: Says where an order is.
      parameters: &order {type: object, properties: {order: {type: integer}}, required: [order]}
      returns: shipped
    - name: refund
      description: Refunds an order.
      parameters: *order
      returns: refunded
variants:
  explicit:
    instructions: You work in a shop. If the user wants money back, call refund. Otherwise call status.
read_only: [status]
cases:
  - name: refunds on request
    user: Refund order 7.
    expect: {calls: {includes: [refund: {order: 7}]}}
  - name: refunds in other words
    user: I want my money back for order 12.
    expect: {calls: {includes: [refund: {order: 12}]}}
  - name: only looks up a late order
    user: Order 31 is late. Where is it?
    expect: {calls: {includes: [status: {order: 31}], never: [refund]}}
  - name: only looks up a doubt
    user: Did you send order 5?
    expect: {calls: {includes: [status: {order: 5}], never: [refund]}}
