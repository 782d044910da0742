"""Tells the cases in which the agent varies from those in which only the judge does."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from agentbench.analysis.records import FlakyCase, JudgeDisagreement
from agentbench.analysis.tally import Grades, Suites


def flaky_cases(suites: Suites) -> list[FlakyCase]:
    found: list[FlakyCase] = [
        {"suite": suite, "case": case, "passed": passed, "trials": judged}
        for suite, tally in suites.items()
        for case, (passed, judged, _) in tally.scores.items()
        if 0 < passed < judged and not only_the_judge_varies([suites], suite, case)
    ]
    return sorted(found, key=itemgetter("suite", "case"))


def only_the_judge_varies(runs: Sequence[Suites], suite: str, case: str) -> bool:
    """Tell whether the judge's disagreement with itself explains every failure of a case in these runs."""
    tallies = [suites[suite] for suites in runs if suite in suites and case in suites[suite].scores]
    failed = sum(tally.scores[case][1] - tally.scores[case][0] for tally in tallies)
    return failed == _failed_by_the_judge(
        [trial for tally in tallies for trial in tally.grades.get(case, ())]
    )


def _failed_by_the_judge(trials: Sequence[Grades]) -> int:
    """Count the trials that failed only on what the judge accepted in another trial, word for word."""
    accepted = {(each.name, each.evidence) for trial in trials for each in trial.findings if each.met}
    return sum(
        trial.failures == ("judge",)
        and all((each.name, each.evidence) in accepted for each in trial.findings)
        for trial in trials
    )


def judge_disagreements(suites: Suites) -> list[JudgeDisagreement]:
    found: list[JudgeDisagreement] = [
        {"suite": suite, "case": case, "name": name, "met": met, "votes": votes}
        for suite, tally in suites.items()
        for case, trials in tally.grades.items()
        for name, met, votes in _split_votes(trials)
    ]
    return sorted(found, key=itemgetter("suite", "case", "name"))


def _split_votes(trials: Sequence[Grades]) -> list[tuple[str, int, int]]:
    """Count for each criterion the votes for "met", and all votes, on evidence that got both answers."""
    met, votes = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for finding in (finding for trial in trials for finding in trial.findings):
        met[finding.name, finding.evidence] += finding.votes_met
        votes[finding.name, finding.evidence] += finding.votes
    split: dict[str, list[tuple[str, str]]] = {}
    for key in votes:
        if 0 < met[key] < votes[key]:
            split.setdefault(key[0], []).append(key)
    return [(name, sum(met[k] for k in keys), sum(votes[k] for k in keys)) for name, keys in split.items()]
