"""Merges result folders into one run, and says what is missing from it or doubled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import (
    JOURNAL,
    RUN,
    VARIANTS_FORMAT,
    Result,
    Run,
    new_run,
    read_lines,
    read_results,
    read_run,
    sides_of,
    total_spent,
)
from agentbench.runner.jobs import TrialKey, key_of
from agentbench.runner.journal.folder import is_paid
from agentbench.runner.journal.gate import Gate

_MOST_NAMED = 20


class Merger:
    """Read `lines` to their end, then `run`. Both raise UsageError if the folders do not belong together."""

    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            read_results(folder)
        self._parts = [(folder, _run_in(folder)) for folder in folders]
        for folder, run in self._parts:
            if "sequential" in run and len(folders) > 1:
                hint = "Its verdict holds for its own cases alone. Set the runs side by side with `compare`."
                raise UsageError(
                    f"{shown(folder)} ran with `--until-decided`, and cannot be merged", hint=hint
                )
        self._flaws = _shard_flaws([(folder, run) for folder, run in self._parts if "shard" in run])
        self._trials: set[TrialKey] = set()
        self._doubled: list[TrialKey] = []
        self._fingerprints: dict[tuple[str, ...], tuple[object, Path]] = {}
        self._models = dict.fromkeys(model for _, run in self._parts for model in run["models"])
        self._sides = dict.fromkeys(side for _, run in self._parts for side in sides_of(run))
        self._all, self._codes, self._planned = Gate(), set[int](), 0
        self.is_live = any(run["live"] for _, run in self._parts)

    def lines(self) -> Iterator[bytes]:
        """Yield each trial's line. Of a trial that is there twice, only the first counts."""
        for folder, run in self._parts:
            gate = Gate()
            for line, result in read_lines(folder / JOURNAL):
                gate.add(result)
                if self._is_new(result, folder):
                    yield line
            self._judge(folder, run, gate)

    @property
    def run(self) -> Run:
        runs, flaws = [run for _, run in self._parts], list(self._flaws)
        if self._doubled:
            first = self._doubled[0]
            trials = "1 trial is" if len(self._doubled) == 1 else f"{len(self._doubled):,} trials are"
            flaws.append(f"{trials} doubled, such as {first.suite} › {first.case} on {first.side}")
        merged = new_run(list(self._models), self._planned - len(self._doubled), live=self.is_live)
        if self._sides.keys() != self._models.keys():
            merged["format"], merged["sides"] = VARIANTS_FORMAT, list(self._sides)
        if len(runs) == 1:
            merged["command"], merged["version"] = runs[0]["command"], runs[0]["version"]
        merged["started"] = min(run["started"] for run in runs)
        merged["seconds"] = round(sum(run["seconds"] for run in runs), 3)
        merged["counts"], merged["stopped"] = self._all.totals, "; ".join(flaws) or None
        merged["notes"] = list(dict.fromkeys(note for run in runs for note in run.get("notes", ())))
        merged["tolerated"] = [case for run in runs for case in run.get("tolerated", ())]
        _carry_over(runs, merged)
        if flaws or self._codes - {0, 3, 5}:
            merged["exit_code"] = 1
        else:
            merged["exit_code"] = 3 if 3 in self._codes else 5 if self._all.exit_code == 5 else 0
        return merged

    def _is_new(self, result: Result, folder: Path) -> bool:
        key = key_of(result)
        if marks := result.get("fingerprints"):
            name, case = f"the case or the agent of {key.suite} › {key.case}", (key.suite, key.case)
            self._agree((*case, key.variant, "agent"), (marks.get("case"), marks.get("agent")), folder, name)
            has_several_models = "+" in marks.get("model", "")  # as a group chat may
            subject = (*case, key.side) if has_several_models else (key.model,)
            self._agree(subject, marks.get("model"), folder, f"`{key.model}`")
        if key in self._trials:
            self._doubled.append(key)
            return False
        self._trials.add(key)
        self._models.setdefault(result["model"])
        self._sides.setdefault(key.side)
        self._all.add(result)
        self.is_live = self.is_live or is_paid(result)
        return True

    def _agree(self, subject: tuple[str, ...], fingerprint: object, folder: Path, name: str) -> None:
        """Raise UsageError if another folder has another fingerprint for this subject."""
        first, home = self._fingerprints.setdefault(subject, (fingerprint, folder))
        if first != fingerprint:
            raise _disagreement(home, folder, name)

    def _judge(self, folder: Path, run: Run, gate: Gate) -> None:
        """Note a folder's flaws and its exit code.

        The code that it has stored allows for baselines and pass rates, but only holds for the same results.
        """
        found, code, name = gate.counts.total(), run["exit_code"], shown(folder)
        self._planned += max(found, run["planned"])
        if run["stopped"]:
            self._flaws.append(run["stopped"] if len(self._parts) == 1 else f"{name}: {run['stopped']}")
        elif not (folder / RUN).exists():
            self._flaws.append(f"{name} has no {RUN} to tell whether its run ended")
        elif code is None:
            self._flaws.append(f"the run in {name} is still going, or was killed")
        elif found < run["planned"]:
            self._flaws.append(f"{name} has only {found:,} of its {run['planned']:,} results")
        self._codes.add(
            code if code is not None and gate.counts == Counter(run["counts"]) else gate.exit_code
        )


def _carry_over(runs: list[Run], merged: Run) -> None:
    """Add the optional keys of the runs to the merged one."""
    if all("spent" in run for run in runs):
        merged["spent"] = total_spent([run["spent"] for run in runs])
    if "git" in runs[0] and all(run.get("git") == runs[0]["git"] for run in runs):
        merged["git"] = runs[0]["git"]
    if parts := [run["baseline"] for run in runs if "baseline" in run]:
        merged["baseline"] = {
            "new": [case for part in parts for case in part["new"]],
            "more_frequent": [case for part in parts for case in part["more_frequent"]],
            "known": [case for part in parts for case in part["known"]],
        }
    if gates := [run["gate"] for run in runs if "gate" in run]:
        merged["gate"] = min(gates, key=lambda gate: gate["passed"])
    if len(runs) == 1 and "rules" in runs[0]:
        merged["rules"] = runs[0]["rules"]
    if "sequential" in runs[0]:
        merged["format"], merged["sequential"] = VARIANTS_FORMAT, runs[0]["sequential"]


def _run_in(folder: Path) -> Run:
    return {**new_run([], 0), **read_run(folder)} if (folder / RUN).exists() else new_run([], 0)


def _shard_flaws(shards: list[tuple[Path, Run]]) -> list[str]:
    """Name the shards that are missing or doubled, for each suite on each model."""
    plans: dict[str, tuple[str, Path]] = {}
    found: dict[tuple[str, int], Counter[int]] = {}
    for folder, run in shards:
        index, total = run["shard"]
        for part, fingerprint in (run.get("plan") or {"": ""}).items():
            first, home = plans.setdefault(part, (fingerprint, folder))
            if first != fingerprint:
                raise _disagreement(home, folder, f"the cases, the agent or the model of {part}")
            found.setdefault((part, total), Counter())[index] += 1
    flaws: dict[str, list[str]] = {}
    for (part, total), counts in found.items():
        missing = [index for index in range(1, total + 1) if not counts[index]]
        doubled = sorted(index for index, count in counts.items() if count > 1)
        for indexes, word in ((missing, "missing"), (doubled, "doubled")):
            if indexes:
                flaws.setdefault(f"{_named(indexes, total)} {word}", []).append(part)
    return [flaw if len(parts) == len(found) else f"{flaw} for {parts[0]}" for flaw, parts in flaws.items()]


def _named(indexes: list[int], total: int) -> str:
    names = ", ".join(f"{index}/{total}" for index in indexes[:_MOST_NAMED])
    more = f" and {len(indexes) - _MOST_NAMED:,} more" if len(indexes) > _MOST_NAMED else ""
    return f"shard {names} is" if len(indexes) == 1 else f"shards {names}{more} are"


def _disagreement(one: Path, other: Path, what: str) -> UsageError:
    return UsageError(
        f"{shown(one)} and {shown(other)} cannot be merged: their fingerprints differ for {what}",
        hint="Bring the older one up to date with `--resume`, or set them side by side with `compare`.",
    )
