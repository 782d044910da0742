import json
import re


def everything_once(transcript):
    sent = str(transcript.turns[-1].request)
    words = ["You cook.", "First.", "Old.", "Noted.", "Second.", "Two.", "Third.", "Go."]
    reply = 2 if "final_answer" in sent else 1  # smolagents repeats it as a call and as that call's result
    assert [sent.count(word) for word in words] == [1, 1, 1, 1, 1, reply, 1, 0], sent


def only_this_case(transcript):
    sent = str(transcript.turns[-1].request)
    assert [sent.count(turn.user) for turn in transcript.turns] == [1] * len(transcript.turns), sent
    assert sent.count("Case ") == len(transcript.turns), sent
    assert "Go." not in sent, sent


def one_image(transcript):
    sent = json.dumps(transcript.turns[-1].request)
    assert len(re.findall(r'"(image_)?url": "data:image/png;base64,iVBOR', sent)) == 1, sent
    assert sent.count("Look.") == 1, sent


def one_file(transcript):
    sent = json.dumps(transcript.turns[-1].request)
    assert sent.count('"file_data": "data:application/pdf;base64,JVBERi0xLjQK"') == 1, sent


def the_second_dish(transcript):
    sent = str(transcript.turns[-1].request)
    assert "Make bread for Ada." in sent and "soup" in sent, sent
