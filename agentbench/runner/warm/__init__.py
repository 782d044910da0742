"""Keeps libraries loaded between the runs of `--watch`, and notices when that could change a verdict."""

LOG_VARIABLE = "AGENTBENCH_WATCH_LOG"  # names the `LogFile` to which a run appends its `RunLog`
OUTDATED = 75  # the exit code of a run that ran no case, because it needs its libraries loaded anew
