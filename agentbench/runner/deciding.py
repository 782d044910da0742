"""Judges a run by a comparison, for `--until-decided` and `--fail-on`."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from agentbench.analysis.comparison import compare, gate_warnings, reasons_to_fail
from agentbench.analysis.records import Comparison
from agentbench.analysis.sequential import RunningTest
from agentbench.analysis.stats import ALPHA
from agentbench.analysis.tally import CaseKey, facts_of
from agentbench.analysis.wording import gate_verdict, unfinished
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import RUN, Result, Run, read_results, read_run, side_of
from agentbench.runner.jobs import Job
from agentbench.runner.journal.baseline import Baseline
from agentbench.runner.options import Options
from agentbench.values import plural

_CASES_BETWEEN_NOTES = 10


class Decision:
    """Takes a run's results as they come. Raises UsageError if its jobs have nothing to compare."""

    def __init__(self, jobs: list[Job], trials: int, options: Options, note: Callable[[str], None]) -> None:
        self._options, self._note = options, note
        if options.baseline and options.fail_on and options.until_decided:
            message = "`--fail-on` cannot judge both `--until-decided` and `--baseline`"
            raise UsageError(message, hint="Leave one out.")
        self.jobs = jobs
        self.evidence: RunningTest | None = None
        if options.until_decided:
            self.jobs, self.evidence = _in_test_order(jobs, trials, options.margin)
            self._start(self.evidence)
        if options.fail_on and not options.baseline:
            _require_pairs(self.jobs)
        _require_real_models(self.jobs, "--until-decided" if options.until_decided else "--fail-on")
        # The baseline is read now, since the run may write over its folder.
        self._before = _read_baseline(options.baseline) if options.baseline and options.fail_on else []

    def _start(self, test: RunningTest) -> None:
        """Announce the test, and let it go on from an earlier run's if there is one."""
        shared = plural(len(test.order), "case")
        self._note(f"Taking the {shared} that both have, in random order, until there is a verdict.")
        if folder := _continued_run(test, self.jobs[0].entry.project.root, self._options):
            with suppress(UsageError):  # The run has left nothing, or resuming will say what is wrong.
                if earlier := read_run(folder).get("sequential"):
                    test.resume(earlier, read_results(folder))
            if count := len(test.test["passed_over"]):
                cases = plural(count, "case")
                self._note(f"The test leaves out {cases} that {shown(folder)} had under way.")

    @property
    def is_made(self) -> bool:
        return self.evidence is not None and self.evidence.is_decided

    def add(self, result: Result) -> None:
        if (evidence := self.evidence) and not evidence.is_decided:
            notes = evidence.test["cases"] // _CASES_BETWEEN_NOTES
            evidence.add(result)
            if self.is_made or evidence.test["cases"] // _CASES_BETWEEN_NOTES > notes:
                self._note(_describe(evidence))

    def fails(self, folder: Path, run: Run, baseline: Baseline | None) -> bool:
        """Apply `--fail-on`, and add the reasons to the run's notes."""
        if not (fail_on := self._options.fail_on):
            return False
        notes, lacking, name = run.setdefault("notes", []), [], shown(folder)
        if baseline:
            ran = (result for result in read_results(folder) if result["verdict"] != "skipped")
            sides = {side_of(result): baseline.side_for(result) for result in ran}
            comparisons = [self._against(then, now, folder) for now, then in sides.items() if then]
            pairs = [pair for comparison in comparisons for pair in comparison["pairs"]]
            lacking = [f"The baseline has nothing to compare {now} with." for now in sides if not sides[now]]
            notes += [pair["statement"] for pair in pairs if pair["cases"]]
            notes += [note for comparison in comparisons for note in comparison["notes"]]
        else:
            pairs = compare({name: read_results(folder)}, self._options.margin, {name: run})["pairs"]
            # Suites that each name a model of their own give pairs that share no case.
            pairs = [pair for pair in pairs if pair["cases"] or pair["left_out"] or pair["edited"]]
        lacking += [pair["statement"] for pair in pairs if not pair["cases"]]
        reasons = lacking + reasons_to_fail(pairs, fail_on)
        notes += reasons or gate_warnings(pairs, fail_on)
        run["gate"] = gate_verdict(fail_on, passed=not (reasons or run["stopped"]))
        return bool(reasons)

    def _against(self, then: str, now: str, folder: Path) -> Comparison:
        runs = {
            "baseline": (result for result in self._before if side_of(result) == then),
            "now": (result for result in read_results(folder) if side_of(result) == now),
        }
        return compare(runs, self._options.margin)


def _read_baseline(folder: Path) -> list[Result]:
    """Raise UsageError if no comparison with it could pass, so that nothing is paid for in vain."""
    results: list[Result] = [{**result, "turns": []} for result in read_results(folder)]
    if (folder / RUN).exists() and (how := unfinished(read_run(folder))):
        raise UsageError(f"the baseline {shown(folder)} {how}", hint="Finish its run with `--resume`.")
    if not any(facts_of(result).kind == "judged" for result in results):
        raise UsageError(
            f"the baseline {shown(folder)} has nothing to compare with: "
            "errors, fake results and those of `--last-failed` are left out",
            hint="Make it again from all the cases, and name a real model with `--model`.",
        )
    return results


def _in_test_order(jobs: list[Job], trials: int, margin: float | None) -> tuple[list[Job], RunningTest]:
    """Return the jobs of the cases that both sides run, and the test that will take them."""
    counts = _sides_of_cases(jobs)
    paired = [job for job in jobs if counts[job.key[:2]] > 1]
    sides = list(dict.fromkeys(job.key.side for job in paired))
    if len(sides) != 2:
        has = f"this run has {len(sides)}: {', '.join(sides)}" if sides else "no case has more than one"
        hint = "Name two: `--variant base --variant NAME`, or `--model A --model B`."
        raise UsageError(f"`--until-decided` needs exactly two models or variants, but {has}", hint=hint)
    evidence = RunningTest(sides[0], sides[1], {job.key[:2] for job in paired}, trials, margin)
    places = {case: place for place, case in enumerate(evidence.order)}
    return sorted(paired, key=lambda job: places[job.key[:2]]), evidence


def _continued_run(evidence: RunningTest, root: Path, options: Options) -> Path | None:
    """Find the run that this one goes on with: by `--resume`, or by replaying what it recorded."""
    if options.resume:
        return options.out
    sides = {evidence.test["a"], evidence.test["b"]}
    files = root.glob(f"reports/*/{RUN}") if options.mode == "record" else ()
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
        with suppress(UsageError):
            run = read_run(file.parent)
            if (test := run.get("sequential")) and {test["a"], test["b"]} == sides:
                return file.parent if run["stopped"] or run["exit_code"] is None else None
    return None


def _sides_of_cases(jobs: Sequence[Job]) -> Counter[CaseKey]:
    return Counter(case for case, _ in {(job.key[:2], job.key.side) for job in jobs if not job.entry.skip})


def _describe(evidence: RunningTest) -> str:
    """Say how far the test has got. Its evidence is the inverse of its p-value."""
    test, sample, needed = evidence.test, evidence.samples.differences, f"of {1 / ALPHA:g} needed"
    ahead, behind = (sum(n for change, n in sample.items() if change * sign > 0) for sign in (1, -1))
    text = (
        f"{'Decided after' if evidence.is_decided else 'After'} {test['cases']:,} of "
        f"{plural(len(evidence.order), 'case')}: {test['b']} is ahead in {ahead:,} and behind in {behind:,}. "
        f"Evidence of a difference: {1 / evidence.p_different(sample):.1f} {needed}"
    )
    if test["margin"] is not None:
        text += f"; that it is no worse: {1 / evidence.p_within(sample):.1f} {needed}"
    return text + "."


def _require_pairs(jobs: Sequence[Job]) -> None:
    """Raise UsageError for a case with one side only, whose failure no comparison would notice."""
    sides = _sides_of_cases(jobs)
    if alone := next((job for job in jobs if sides[job.key[:2]] == 1), None):
        hint = "Add `--baseline DIR`, or a second `--variant` or `--model`, or leave its suite out."
        raise UsageError(f"`--fail-on` has nothing to compare {alone.entry.title} with", hint=hint)


def _require_real_models(jobs: Sequence[Job], option: str) -> None:
    if fake := next((job for job in jobs if set(job.models) == {"fake"} and not job.entry.skip), None):
        message = f"`{option}` compares real models, but {fake.entry.title} runs on the fake"
        raise UsageError(message, hint="Name a model with `--model`, or leave that suite out.")
