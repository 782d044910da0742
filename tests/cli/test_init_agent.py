"""`agentbench init --agent`."""

import re

import pytest

APP = """
import json, os
from typing import Literal
from urllib.request import Request, urlopen

from agentbench import Agent, Kernel, kernel_function

@kernel_function
def refund(order: int, reason: Literal["late", "broken"], note: str = "") -> str:
    open(os.path.join(os.path.dirname(__file__), "refunded"), "w").close()
    return "ok"

def build():
    kernel = Kernel("openai:m")
    kernel.add_plugin([refund], "shop")
    return Agent(kernel)

def agent(messages):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    body = {"model": "m", "messages": messages, "response_format": {"json_schema": {"schema": schema}}}
    with urlopen(Request("https://model.invalid/chat/completions", json.dumps(body).encode())) as answer:
        return str(json.loads(json.load(answer)["choices"][0]["message"]["content"])["n"])

def post(url, body):
    with urlopen(Request("https://model.invalid" + url, json.dumps(body).encode())) as answer:
        return json.load(answer)

def on_gemini(messages):
    body = {"contents": [], "generationConfig": {"responseSchema": {"type": "ARRAY"}}}
    answer = post("/v1beta/models/m:generateContent", body)
    return json.loads(answer["candidates"][0]["content"]["parts"][0]["text"])[0]

def in_code(messages):
    body = {"model": "m", "messages": [{"role": "system", "content": "End with final_answer(text)."}]}
    code = post("/chat/completions", body)["choices"][0]["message"]["content"]
    return code.split("final_answer('")[1].split("')")[0]

def broken(messages):
    raise ValueError("no database")
"""


def test_the_suite_names_the_real_tools_and_passes_without_running_one(project):
    project.write("app.py", APP)
    made = project.cli("init", "--agent", "app.py:build")
    assert made.code == 0 and "1 tool: refund" in made.out, made
    assert project.run().verdicts == {"answers a greeting": "passed"}
    assert not (project.root / "refunded").exists()

    suite = project.root / "suites/build.yaml"
    suite.write_text(text := re.sub(r"(?m)^  # (?=- |  )", "  ", suite.read_text("utf-8")), "utf-8")
    run = project.run()
    assert run.code == 0 and run["calls refund"]["turns"][0]["calls"][0]["args"] == {
        "order": 1,
        "reason": "late",
    }
    assert "kept" in project.cli("init", "--agent", "app.py:build").out and suite.read_text("utf-8") == text

    project.write("other.py", "from app import build")
    assert "created  suites/build_2.yaml" in project.cli("init", "--agent", "other.py:build").out
    assert suite.read_text("utf-8") == text


@pytest.mark.parametrize(
    ("name", "reply"), [("agent", "1"), ("on_gemini", "example"), ("in_code", "Hello! How can I help?")]
)
def test_an_agent_that_asks_for_a_structured_answer_gets_one(project, name, reply):
    project.write("app.py", APP)
    assert project.cli("init", "--agent", f"app.py:{name}").code == 0
    assert project.run()["answers a greeting"]["turns"][0]["reply"] == reply


def test_a_wrong_name_leaves_nothing_and_a_crash_is_shown(project):
    project.write("app.py", APP)
    wrong = project.cli("init", "--agent", "app.py:agnet")
    assert wrong.code == 2 and "Did you mean `agent`?" in wrong.out and ".yaml" not in wrong.out, wrong
    assert not (project.root / "suites").exists()
    crashed = project.cli("init", "--agent", "app.py:broken")
    assert crashed.code == 1 and "no database" in crashed.out, crashed


def test_a_subgraphs_tool_gets_no_case_that_could_not_call_it(project):
    pytest.importorskip("langchain_openai")
    app = """
from langchain.agents import create_agent
from langgraph.graph import MessagesState, StateGraph

def greet(): "Greets."
def refund(): "Refunds."

builder = StateGraph(MessagesState).set_entry_point("desk")
builder.add_node("desk", create_agent("openai:m", [greet]))
builder.add_node("billing", create_agent("openai:m", [refund]))
graph = builder.compile()
"""
    project.write("app.py", app)
    made = project.cli("init", "--agent", "app.py:graph")
    assert made.code == 0 and "1 tool: greet." in made.out, made
