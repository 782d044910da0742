# These cases give the sample results a failure, an error and a skip.
agent: {$file: greeter/_agent.yaml}
always:
  calls: {never: [bye]}
cases:
  - name: greets {{ name }}
    each: [{name: Ada}, {name: Alan}]
    user: Say hello to {{ name }}.
    fake: [{call: greet, args: {name: Ada}}, say: "{{ result }}"]
    expect:
      calls: [greet: {name: "{{ name }}"}]
  - name: runs out of steps
    user: Say hello to Ada.
    fake: [{call: greet, args: {name: Ada}}]
  - name: is skipped
    skip: It waits for a feature.
    user: Hello.
    fake: [say: Hello.]
