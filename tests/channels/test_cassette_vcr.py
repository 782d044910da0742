"""Stock vcrpy with our serializer, through the real SDK, against a loopback server that is then stopped."""

import gzip
import os
from pathlib import Path

import openai
import pytest
import requests
import vcr
import yaml
from support.loopback import ModelServer

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, Player, dumps, load, loads, serializer
from agentbench.files import write_whole
from agentbench.redaction import Redactor
from agentbench.wire import Reply, Request, Response, chat

KEY = "sk-proj-Zq81xLm4Tt09aBcD"


def use_cassette(path, record_mode):
    recorder = vcr.VCR(match_on=["method", "uri", "body"])
    recorder.register_serializer("agentbench", serializer)
    return recorder.use_cassette(str(path), serializer="agentbench", record_mode=record_mode)


def body_of(turns, stream):
    messages = [{"role": "user", "content": f"Turn {turn}. " * 40} for turn in range(turns)]
    return {"model": "m", "messages": messages, "stream": stream}


def reply_to(body, url):
    with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
        answer = client.chat.completions.create(**body)
        if body["stream"]:
            return "".join(choice.delta.content or "" for chunk in answer for choice in chunk.choices)
        return answer.choices[0].message.content


@pytest.mark.parametrize("stream", [False, True])
def test_stock_vcr_replays_one_of_our_files(tmp_path, stream):
    with ModelServer() as server:
        url = server.url
    bodies, texts = [body_of(1, stream), body_of(2, stream)], ["Good evening.", "À bientôt!"]
    interactions = [
        Interaction(Request("POST", f"{url}/chat/completions", body), chat.write_reply(Reply(text), body))
        for body, text in zip(bodies, texts, strict=True)
    ]
    write_whole(tmp_path / "c.json", dumps(Cassette(interactions), Redactor({})))
    assert '"extends": 0' in (tmp_path / "c.json").read_text()
    with use_cassette(tmp_path / "c.json", "none") as cassette:
        assert [reply_to(body, url) for body in reversed(bodies)] == texts[::-1]
        assert cassette.all_played


def test_stock_vcr_records_a_file_that_we_read(tmp_path):
    zipped = Response(200, gzip.compress(b'{"celsius": 4}'), {"content-encoding": "gzip"})
    with ModelServer(faults=[None, zipped]) as server, use_cassette(tmp_path / "c.json", "once"):
        assert reply_to(body_of(1, True), server.url) == "Hello."
        assert requests.get(f"{server.origin}/weather?apikey={KEY}", timeout=9).json() == {"celsius": 4}
    model, http = load(tmp_path / "c.json").interactions
    assert (model.kind, chat.read_reply(model.response).text) == ("model", "Hello.")
    assert (http.kind, http.response.body) == ("http", {"celsius": 4})
    assert KEY not in (tmp_path / "c.json").read_text()


@pytest.mark.skipif("AGENTBENCH_TEST_DATA" not in os.environ, reason="needs AGENTBENCH_TEST_DATA")
def test_real_providers_traffic_survives_and_replays():
    paths = sorted(Path(os.environ["AGENTBENCH_TEST_DATA"]).glob("cassettes/*/*.yaml"))
    assert paths
    for path in paths:
        document = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        original = [serializer.from_vcr(i["request"], i["response"]) for i in document["interactions"]]
        tape = Player(loads(serializer.serialize(document), path), (), Redactor({}))
        for interaction in original:
            played = tape.play(interaction.request, interaction.kind)
            assert (played.body, played.events) == (interaction.response.body, interaction.response.events)
        tape.check_finished()
