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
    was_sent(transcript, "image/png", "iVBOR")


def one_file(transcript):
    was_sent(transcript, "application/pdf", "JVBERi0xLjQK")


def was_sent(transcript, media_type, start):
    """It goes as a data URL or as Gemini's inline data, and not as text."""
    sent = json.dumps(transcript.turns[-1].request)
    assert re.search(
        rf'"(url|image_url|file_data)": "data:{media_type};base64,{start}|"data": "{start}', sent
    ), sent
    assert sent.count("Look.") == 1 and media_type in sent, sent


def the_second_dish(transcript):
    sent = str(transcript.turns[-1].request)
    assert "Make bread for Ada." in sent and "soup" in sent, sent
