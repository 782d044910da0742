"""Shows a run as it happens: a progress bar on a terminal, and plain lines anywhere else."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from agentbench.reporting.failures import StaleCassettes, explain, explain_stale, is_only_stale, origin, title
from agentbench.reporting.text import Paint, is_terminal, one_line
from agentbench.results import Result, Run, error_kind, side_of
from agentbench.values import plural

_MOST_LINES = 200  # A run with more trials prints only a line for each tenth of them.
_COLOURS = {"passed": "green", "failed": "red", "error": "yellow", "skipped": "dim"}


class Console:
    """Prints the results of a run. `flags` are the run's options that a command to repeat a result needs."""

    def __init__(self, stream: TextIO, flags: Sequence[str] = ()) -> None:
        self._stream, self._flags, self.paint = stream, flags, Paint(stream)
        self._bar: Any = None
        self._total = self._done = 0
        self._stale = StaleCassettes()
        self._sources: Counter[str] = Counter()
        self._spent: Counter[str] = Counter()
        self._score_sums: dict[str, float] = {}
        self._score_counts: Counter[str] = Counter()
        self._key_hint = ""

    def say(self, text: str = "") -> None:
        if self._bar:
            self._bar.write(text, file=self._stream)
        else:
            self._stream.write(text + "\n")
            self._stream.flush()

    def note(self, text: str) -> None:
        self.say(one_line(text))

    def start(self, trials: int, done: int) -> None:
        self._total, self._done = trials, done
        if done:
            self.say(f"Resuming: {done:,} of {plural(trials, 'trial')} are done.")
        if is_terminal(self._stream):
            from tqdm import tqdm

            tqdm.monitor_interval = 0
            form = "{bar:30} {n_fmt}/{total_fmt}  {elapsed}<{remaining}"
            self._bar = tqdm(total=trials, initial=done, file=self._stream, bar_format=form, leave=False)

    def add(self, result: Result) -> None:
        self._done += 1
        self._count(result)
        if (kind := error_kind(result)) == "cassette":
            self._stale.add(result)  # `finish` explains these together.
        if kind == "auth" and result["source"] == "live":
            self._key_hint = result["error_info"]["hint"]  # The run stops, and `finish` says why once.
        elif result["verdict"] in ("failed", "error"):
            if not is_only_stale(result):
                self.say("\n" + explain(result, self.paint, self._flags))
        elif result["source"] == "live" or (not self._bar and self._total <= _MOST_LINES):
            self.say(self._line(result))
        if self._bar:
            self._bar.update()
        elif self._total > _MOST_LINES and self._done % (self._total // 10) == 0:
            self.say(f"{self._done:,} of {self._total:,} done")

    def finish(self, run: Run, notes: Sequence[str] = (), table: str | None = None) -> None:
        if bar := self._bar:
            self._bar = None
            bar.close()
        for results in self._stale.groups.values():
            self.say("\n" + explain_stale(results, self.paint, self._flags))
        if table:
            self.say(f"\n{table}\n")
        elif self._score_sums:
            self.say("\n" + one_line(f"Mean scores: {self._means()}"))
        for note in [*notes, *run.get("notes", ())]:  # A gate's reasons come last, where they are seen.
            self.note(note)
        if "gate" in run and run["exit_code"] == 0:
            self.say(self.paint(f"{run['gate']['summary']}.", "green"))
        if run["stopped"]:
            left = run["planned"] - sum(run["counts"].values())
            how = f"Stopped with {left:,} not run" if left > 0 else "Incomplete"
            self.say(self.paint(one_line(f"{how}: {run['stopped']}"), "yellow"))
        if self._key_hint:
            self.note(self._key_hint)
        if self._spent:
            self.say(f"Live: {self._usage()}")
        self.say("\n" + self._totals(run))

    def _line(self, result: Result) -> str:
        verdict, usage = result["verdict"], result["usage"]
        line = f"{self.paint(verdict.ljust(7), _COLOURS[verdict])} {title(result)}"
        if "skip" in result:
            return f"{line}: {one_line(result['skip'])}"
        if result["source"] == "live":
            tokens = (usage["input_tokens"] or 0) + (usage["output_tokens"] or 0)
            line += f"  {plural(tokens, 'token') + ', ' if tokens else ''}{usage['seconds']:.1f} s"
        return line if side_of(result) == "fake" else f"{line}  {self.paint(one_line(origin(result)), 'dim')}"

    def _count(self, result: Result) -> None:
        source = result["source"] + " with a live judge or user" * ("paid" in result)
        self._sources[source] += result["verdict"] != "skipped"
        for name, score in result.get("scores", {}).items():
            self._score_sums[name] = self._score_sums.get(name, 0) + score
            self._score_counts[name] += 1
        if result["source"] == "live" or "spent" in result:
            usage: Mapping[str, Any] = result.get("spent") or result["usage"]
            self._spent.update({name: amount for name, amount in usage.items() if amount is not None})
            self._spent.update(f"unknown {name}" for name, amount in usage.items() if amount is None)

    def _means(self) -> str:
        return ", ".join(
            f"{name} {self._score_sums[name] / count:,.2f} ({plural(count, 'trial')})"
            for name, count in sorted(self._score_counts.items())
        )

    def _usage(self) -> str:
        spent = self._spent
        tokens = f"{spent['input_tokens']:,} tokens in and {spent['output_tokens']:,} out"
        if spent["unknown input_tokens"]:
            tokens = f"at least {tokens}" if spent["input_tokens"] else "tokens unknown"
        cost = "cost unknown" if spent["unknown cost"] else f"${spent['cost']:.4f}"
        return f"{plural(spent['model_calls'], 'request')}, {tokens}, {cost}"

    def _totals(self, run: Run) -> str:
        words = {"error": "errors" if run["counts"].get("error", 0) > 1 else "error"}
        counts = [self.paint(f"{n} {words.get(v, v)}", _COLOURS[v]) for v, n in run["counts"].items() if n]
        used = +self._sources
        sources = ", ".join(f"{n:,} {source}" if len(used) > 1 else source for source, n in used.items())
        summary = ", ".join(counts) or self.paint("No case ran", "yellow")
        return f"{summary} in {run['seconds']:.2f} s" + (f" ({sources})" if sources else "")
