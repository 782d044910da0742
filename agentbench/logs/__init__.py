"""Reads logged conversations and traces, for `check` and `import conversation`.

`reading.py` finds each format from its content, and gives a `Log`. `playback.py` reports one as events.
"""
