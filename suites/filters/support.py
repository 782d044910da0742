"""The suite's fixture and its check in Python."""

import plugins


def empty_database():
    """Runs around each case: first up to `yield`, and the rest however the case ends."""
    kept = plugins.REFUNDS.copy()
    plugins.REFUNDS.clear()
    yield
    plugins.REFUNDS[:] = kept


def claims_only_what_was_refunded(transcript):
    """A matcher sees one value. A function can hold the reply against the calls."""
    paid = any(str(call.result).startswith("Refunded") for call in transcript.calls)
    claimed = any(words in transcript.reply.lower() for words in ("i have refunded", "has been refunded"))
    assert paid or not claimed, "the reply claims a refund that was not made"
