"""What a channel does with a request before anything answers it."""

import pytest

from agentbench.channels import Channel, Interaction, Routes, Script
from agentbench.channels.cassettes import Cassette, Player
from agentbench.errors import CaseError
from agentbench.redaction import Redactor
from agentbench.wire import Request, Response

KEY = "Ee55Ff66Gg77Hh88Ii99"


def started(**routes):
    channel = Channel(Routes("own", **routes), Script(), None)
    channel.start_turn("Hi.")
    return channel


def test_an_offline_channel_forwards_nothing_even_without_a_cassette():
    request = Request("POST", "http://model.example/v1/chat/completions", {"model": "m", "messages": []})
    assert started().begin(request).response is None
    (channel := started()).is_offline = True
    assert channel.begin(request).response.status == 400
    with pytest.raises(CaseError, match="no cassette"):
        channel.check()


def test_a_key_in_the_url_of_a_model_is_a_secret():
    url = f"http://model.example/v1/models/m:generateContent?key={KEY}"
    started(redactor=(redactor := Redactor({}))).begin(Request("POST", url, {"contents": []}))
    assert KEY not in redactor.text(f"failed with {KEY}")


def test_malformed_headers_of_a_hosted_server_are_the_providers_to_refuse():
    body = {"model": "m", "input": "Hi.", "tools": [{"type": "mcp", "headers": ["a"]}]}
    request = Request("POST", "http://model.example/v1/responses", body)
    assert started(redactor=Redactor({})).begin(request).outgoing is request


def test_the_metadata_of_a_request_to_bedrock_is_left_aside_in_a_replay():
    def sent(trace):
        body = {"messages": [], "requestMetadata": {"trace": trace}}
        return Request("POST", "http://model.example/model/m/converse", body)

    player = Player(Cassette([Interaction(sent("a"), answer := Response(200, {}))]), [], Redactor({}))
    assert player.play(sent("b"), "model") == answer
