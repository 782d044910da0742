"""Groups, and agents as tools, from a suite."""

from support.loopback import ModelServer

TEAM = """
agent:
  group:
    agents:
      - {name: Writer, tools: [{name: search, returns: found}]}
      - {name: Director}
    termination: {agents: Director, reply: {$regex: ^Approved}}
    max_iterations: 4
cases:
  - name: passed when the director approves
    user: Go.
    fake: [{say: Hm., call: search}, {say: Approved?}, {say: Not approved.}, {say: Two}, {say: Approved.}]
    expect:
      speakers: [Writer, Director, Writer, Director]
      replies: {Writer: Two}
      calls: [{call: search, agent: Writer}]
  - name: failed for the wrong agent's call
    user: Go.
    fake: [{call: search}, {say: One}, {say: Approved.}]
    expect: {calls: [{call: search, agent: Director}]}
  - name: failed when an agent uses another's tool
    user: Go.
    fake: [{say: One}, {call: search}, {say: Approved.}]
    expect: {reply: Approved.}
  - name: failed at the limit
    user: Go.
    fake: [{say: a}, {say: b}, {say: a}, {say: b}]
    expect: {reply: b}
  - name: passed when the model chooses
    agent: {group: {selection: model}}
    user: Go.
    fake: [{say: Director}, {say: Approved.}]
    expect: {speakers: [Director]}
  - name: error when the model chooses nobody
    agent: {group: {selection: model}}
    user: Go.
    fake: [{say: Somebody}]
    expect: {speakers: [Director]}
  - name: passed with functions of the user's
    agent: {group: {selection: "rules.py:last", termination: "rules.py:twice"}}
    user: Go.
    fake: [{say: a}, {say: a}]
    expect: {speakers: [Director, Director]}
  - name: passed with an agent as a tool
    agent:
      group: null
      name: Desk
      plugins: {meals: {agent: {name: Meals, tools: [{name: search, returns: found}]}}}
    user: Go.
    fake: [{call: meals, args: {message: Soup?}}, {call: search}, {say: Soup.}, {say: "{{ result }}"}]
    expect:
      calls: [{call: meals, agent: Desk, result: Soup.}, {call: search, agent: Meals}]
      replies: {Meals: Soup., Desk: Soup.}
"""


def test_each_case_gets_its_verdict(project):
    project.write("suites/team.yaml", TEAM)
    project.write(
        "suites/rules.py", "last = lambda agents, _: agents[-1]\ntwice = lambda _, history: len(history) > 2"
    )
    ran = project.run()
    assert len(ran.verdicts) == 8, ran
    assert all(case.startswith(verdict) for case, verdict in ran.verdicts.items()), ran
    outer, inner = ran["passed with an agent as a tool"]["turns"][0]["calls"]
    assert inner["parent"] == outer["id"]


def test_an_agent_with_a_model_of_its_own_keeps_it(project):
    project.write(
        "suites/s.yaml",
        """
        agent: {group: {agents: [{name: A}, {name: B, model: "openai:own"}], termination: {reply: own}}}
        cases: [{name: a, user: Go., fake: [{say: scripted}], expect: {speakers: [A, B]}}]
        """,
    )
    with ModelServer(lambda body: body["model"]) as server:
        project.use(server)
        project.record("--model", "fake", "--model", "openai:other")
    ran = project.run("--model", "fake", "--model", "openai:other")
    said = {r["model"]: [message["text"] for message in r["turns"][0]["messages"]] for r in ran.results}
    assert (ran.code, said) == (0, {"fake": ["scripted", "own"], "openai:other": ["other", "own"]})
