def everything_once(transcript):
    sent = str(transcript.turns[-1].request)
    words = ["You cook.", "First.", "Old.", "Noted.", "Second.", "Two.", "Third.", "Go."]
    assert [sent.count(word) for word in words] == [1, 1, 1, 1, 1, 1, 1, 0], sent


def only_this_case(transcript):
    sent = str(transcript.turns[-1].request)
    assert [sent.count(turn.user) for turn in transcript.turns] == [1] * len(transcript.turns), sent
    assert sent.count("Case ") == len(transcript.turns), sent
