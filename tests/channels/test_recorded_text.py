"""A tool that passes on a response's text, rather than its parsed value."""

from support.loopback import ModelServer

from agentbench.wire import Reply, Response, ToolCall


def answer(body):
    last = body["messages"][-1]
    return last["content"] if last["role"] == "tool" else Reply(calls=[ToolCall("1", "fetch", "{}")])


def test_json_reads_the_same_while_recording_and_in_replay(project):
    spaced = Response(
        200, '{\n  "price": 1.50, "name": "caf\\u00e9"\n}\n', {"content-type": "application/json"}
    )
    with ModelServer(answer) as model, ModelServer(lambda _: spaced) as app:
        project.use(model)
        project.write("agentbench.toml", f'record_hosts = ["127.0.0.1:{app.port}"]')
        project.write(
            "suites/api.py",
            f"""
            from urllib.request import urlopen
            from agentbench import kernel_function

            @kernel_function
            def fetch():
                with urlopen("{app.origin}/menu") as response:
                    return response.read().decode()
            """,
        )
        project.write(
            "suites/menu.yaml",
            """
            model: openai:m
            agent: {plugins: {api: "api.py:fetch"}}
            cases: [{name: c, user: Menu, expect: {reply: {$json: {price: 1.5, name: café}}}}]
            """,
        )
        recorded = project.record()
    assert recorded.code == 0, recorded
    replayed = project.run()
    assert replayed.code == 0, replayed
