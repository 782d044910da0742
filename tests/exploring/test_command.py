"""What `explore` may touch, what it says, and how it treats other agents than the kernel's."""

import json
from xml.etree import ElementTree

import pytest
from support.loopback import ModelServer
from support.project import COMMAND

CASES = "cases: [{name: greets, user: Hello., fake: [say: Hello.]}]"


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def suite(project, code, text, agent='{plugins: {app: "app.py:App"}}'):
    project.write("suites/app.py", code)
    project.write("suites/app.yaml", f"agent: {agent}\n{text}\n{CASES}")


def explore(project, *words):
    done = project.process([*COMMAND, "explore", "--json", *words], {}, timeout=600)
    assert done.stdout, done.stderr
    return done, json.loads(done.stdout)


TOOLS = """
    from pathlib import Path
    from urllib.request import urlopen
    from agentbench import kernel_function

    class App:
        @kernel_function
        def look(self) -> str:
            return "Nothing."

        @kernel_function
        def fail(self) -> str:
            raise ValueError("never")

        @kernel_function
        def wipe(self) -> None:
            Path("wiped").touch()

        @kernel_function
        def fetch(self) -> int:
            return urlopen("URL", b"{}").status
"""


def test_a_suite_needs_a_list_of_tools_that_the_agent_has(project):
    suite(project, TOOLS, "")
    ran = project.cli("explore", "suites")
    assert (ran.code, "does not list the tools" in ran.out) == (2, True), ran
    suite(project, TOOLS, "explore: {tools: [lok]}")
    ran = project.cli("explore", "suites")
    assert (ran.code, "Did you mean `look`?" in ran.out) == (2, True), ran


def test_only_listed_tools_run_and_the_summary_says_what_was_not_tried(project):
    rules = "always: {calls: {never: [fail]}, reply: Hello.}"
    suite(project, TOOLS, f"explore: {{tools: [look, fail]}}\n{rules}")
    project.edit(
        "suites/app.yaml", "[say: Hello.]", "[call: wipe, say: Hello.], expect: {same_state_as: [call: wipe]}"
    )
    ran = project.cli("explore", "--examples", "40", "--junit", "junit.xml")
    assert ran.code == 0, ran
    assert not list(project.root.rglob("wiped"))
    assert ran.out.startswith(
        "These tools really run, with made-up arguments. Their writes to files are real."
    )
    assert "not broken in 40 tries; a call of its tool succeeded in none" in ran.out
    assert "fail never ran without an error" in ran.out
    assert "not explored" in ran.out
    assert "safe" not in ran.out
    tests = ElementTree.parse(project.root / "junit.xml").find("testsuite").attrib
    assert (tests["tests"], tests["failures"], tests["skipped"]) == ("3", "0", "1")


def test_an_unlisted_tool_does_not_run_as_the_agents_answer(project):
    suite(project, TOOLS.replace("def wipe", "def final_result"), "explore: {tools: [look]}")
    project.edit("suites/app.yaml", "[say: Hello.]", "[call: final_result]")
    ran = project.cli("explore", "--examples", "2")
    assert (ran.code, list(project.root.rglob("wiped"))) == (0, []), ran


def test_only_its_own_hosts_are_reached(project):
    with ModelServer() as server:
        host = server.url.split("/")[2]
        project.write("agentbench.toml", f'allow_hosts = ["{host}"]')
        suite(project, TOOLS.replace("URL", f"http://{host}/tool"), "explore: {tools: [fetch]}")
        done, report = explore(project, "--examples", "3")
        assert (done.returncode, server.requests) == (1, [])
        assert "the offline guard refused" in " ".join(report["suites"][0]["caveats"])
        project.write("agentbench.toml", "")
        project.edit("suites/app.yaml", "[fetch]", f'[fetch], allow_hosts: ["{host}"]')
        explore(project, "--examples", "3")
        assert server.requests


def test_each_try_starts_clean_though_the_state_is_in_a_module(project):
    code = """
        from agentbench import kernel_function
        TAKEN = []

        class App:
            def __init__(self):
                self.left_over = len(TAKEN)

            @kernel_function
            def take(self) -> None:
                TAKEN.append(1)
    """
    suite(project, code, "explore: {tools: [take]}\nkeep_state: true\nalways: {state: {app.left_over: 0}}")
    done, report = explore(project, "--examples", "10")
    assert (done.returncode, report["suites"][0]["rules"][0]["status"]) == (0, "not_broken")
    assert "not broken in 10 tries; its value changed in none" in done.stderr


def test_a_mapping_that_was_emptied_is_shown_by_its_items(project):
    code = TOOLS.replace("class App:", 'class App:\n        def __init__(self): self.stock = {"nut": 1}')
    code = code.replace('return "Nothing."', "self.stock.clear()")
    suite(project, code, "explore: {tools: [look]}\nalways: {same_state_as: []}")
    _, report = explore(project, "--examples", "2")
    assert report["findings"][0]["state"] == [{"path": "app.stock.nut", "before": "1", "after": "absent"}]


def test_an_outside_agents_crashes_are_found_and_saved(project, server):
    project.use(server)
    code = """
        import json, os
        from urllib.request import Request, urlopen

        def status(order):
            return {"A-1": "open"}[str(order)]

        SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
        TOOLS = [{"type": "function", "function": {"name": "status", "parameters": SCHEMA}}]

        def run(messages):
            while True:
                body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
                request = Request(URL, body, {"content-type": "application/json"})
                messages.append(reply := json.load(urlopen(request))["choices"][0]["message"])
                if not reply.get("tool_calls"):
                    return reply["content"]
                for call in reply["tool_calls"]:
                    arguments = json.loads(call["function"]["arguments"])
                    try:
                        result = status(**arguments)
                    except Exception as error:
                        result = f"Error: {error}"
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

        URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    """
    suite(project, code, "explore: {tools: [status]}", agent='{python: "app.py:run"}')
    done, report = explore(project, "--examples", "100", "--save", "found.yaml")
    kinds = [(finding["kind"], len(finding["steps"])) for finding in report["findings"]]
    assert (done.returncode, kinds) == (1, [("agent_crash", 1), ("tool_crash", 1)])
    assert 'return {"A-1": "open"}' in done.stderr
    assert "passed" not in project.cli("run", "found.yaml").verdicts.values()
    assert "exists already" in project.cli("explore", "--save", "found.yaml").out
    project.edit("suites/app.py", "[str(order)]", ".get(str(order), 'unknown')")
    project.edit("suites/app.py", 'arguments = json.loads(call["function"]["arguments"])', "pass")
    project.edit("suites/app.py", "**arguments", '**json.loads(call["function"]["arguments"])')
    assert project.cli("run", "found.yaml").code == 0
    assert server.requests == []


def test_a_crash_that_does_not_show_again_fails_the_run(project):
    once = 'return {} if Path("seen").exists() else Path("seen").touch() or {}["key"]'
    suite(project, TOOLS.replace('return "Nothing."', once), "explore: {tools: [look]}")
    done, report = explore(project, "--examples", "5")
    assert (done.returncode, report["findings"]) == (1, [])
    assert "not again from a clean start" in done.stderr


def test_a_search_without_a_finding_says_when_it_could_not_do_its_job(project):
    suite(project, TOOLS, "explore: {tools: [fail]}")
    ran = project.cli("explore", "--examples", "5")
    assert (ran.code, "with seed 0. But the search could not do its job" in ran.out) == (1, True), ran


def test_a_tool_that_ends_its_process_fails_the_run(project):
    suite(
        project, TOOLS.replace('return "Nothing."', '__import__("os")._exit(3)'), "explore: {tools: [look]}"
    )
    ran = project.cli("explore", "--examples", "3")
    assert (ran.code, "a try did not end" in ran.out) == (1, True), ran


def test_python_checks_and_whole_state_are_rules_that_see_no_failed_call(project):
    code = """
        from agentbench import kernel_function

        class App:
            def __init__(self):
                self.notes = []

            @kernel_function
            def note(self, size: int) -> str:
                if size > 5:
                    return "Error: too long"
                self.notes.append(size)
                return "Noted."

        def is_short(transcript):
            return all(int(call.args["size"]) <= 5 for call in transcript.calls)

        def is_not_five(transcript):
            return all(call.args["size"] != 5 for call in transcript.calls)
    """
    rules = 'always: {same_state_as: [], python: ["app.py:is_short", "app.py:is_not_five"]}'
    suite(project, code, f"explore: {{tools: [note]}}\n{rules}")
    _, report = explore(project, "--examples", "100", "--save", "kept/found.yaml")
    assert [finding["rule"] for finding in report["findings"]] == ["always.python.1", "always.same_state_as"]
    assert list(project.cli("run", "kept").verdicts.values()) == ["failed", "failed"]


def test_a_refusal_that_counts_as_a_success_says_how_to_refuse(project):
    suite(project, TOOLS.replace("Nothing.", "Refused: too much"), "explore: {tools: [look]}")
    project.edit("suites/app.yaml", "explore:", "always: {calls: {never: [look]}}\nexplore:")
    ran = project.cli("explore", "--examples", "5")
    assert (ran.code, "start the answer with `Error`" in ran.out) == (1, True), ran
    project.edit("suites/app.py", "Refused:", "Error:")
    assert "breaks" not in project.cli("explore", "--examples", "5").out


def test_arguments_that_fit_no_tool_are_one_finding_and_a_change_is_shown_once(project, server):
    project.use(server)
    code = """
        import json, os
        from urllib.request import Request, urlopen

        TILL = {"sales": 0}

        def till():
            yield TILL

        def sell(item):
            TILL["sales"] += 1

        def look(item):
            return "Here."

        SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
        NAMES = "sell", "look"
        TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in NAMES]

        def run(messages):
            while True:
                body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
                url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
                answer = urlopen(Request(url, body, {"content-type": "application/json"}))
                messages.append(reply := json.load(answer)["choices"][0]["message"])
                if not reply.get("tool_calls"):
                    return reply["content"]
                for call in reply["tool_calls"]:
                    result = globals()[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
    """
    rules = "fixture: app.py:till\nalways: {state: {sales: 0}}\nexplore: {tools: [sell, look]}"
    suite(project, code, rules, agent='{python: "app.py:run"}')
    _, report = explore(project, "--examples", "150", "--save=found.yaml", "--junit", "junit.xml")
    broken, *crashes = report["findings"]
    assert broken["state"] == [{"path": "state.sales", "before": "0", "after": "1"}]
    assert [each["message"].split(": ")[1] for each in crashes] == ["JSONDecodeError", "TypeError"]
    assert (
        "again: agentbench explore --json --examples 150 --junit" in (project.root / "junit.xml").read_text()
    )


@pytest.mark.parametrize("is_told", [True, False])
def test_the_model_knows_only_what_the_agent_told_it(project, is_told):
    code = """
        import json
        from openai import OpenAI

        client, TEXT = OpenAI(), {"type": "object", "properties": {"code": {"type": "string"}}}
        TOOLS = [{"type": "function", "function": {"name": n, "parameters": TEXT}} for n in ("issue", "use")]

        def issue(code=""):
            return {"internal": {"code": "-".join("KQZ")}}

        def use(code=""):
            return 1 // (code != "-".join("KQZ"))

        def run(messages):
            while True:
                said = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
                messages.append(reply := said.choices[0].message)
                for call in reply.tool_calls or ():
                    arguments = json.loads(call.function.arguments)
                    code = str(arguments.get("code")) if isinstance(arguments, dict) else ""
                    is_issue = call.function.name == "issue"
                    sent = SENT if is_issue else use(code)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(sent)})
                if not reply.tool_calls:
                    return reply.content
    """
    code = code.replace("SENT", "issue(code)['internal']" if is_told else "bool(issue(code))")
    suite(project, code, "explore: {tools: [issue, use]}", agent='{python: "app.py:run"}')
    _, report = explore(project, "--examples", "60")
    assert any("ZeroDivisionError" in each["message"] for each in report["findings"]) is is_told
