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
        if passed and judged - passed > _failed_by_the_judge(tally.grades.get(case, ()))
    ]
    return sorted(found, key=itemgetter("suite", "case"))


def _failed_by_the_judge(trials: Sequence[Grades]) -> int:
    """Count the trials that failed only on what the judge accepted in another trial, word for word."""
    accepted = {finding.evidence for trial in trials for finding in trial.findings if finding.met}
    return sum(
        trial.failures == ("judge",) and all(finding.evidence in accepted for finding in trial.findings)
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
