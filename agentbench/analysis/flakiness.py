"""Tells the cases in which the agent varies from those in which only the judge does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from agentbench.analysis.records import FlakyCase, JudgeDisagreement
from agentbench.analysis.tally import Side, TrialFacts


def flaky_cases(side: Side) -> list[FlakyCase]:
    return [
        {"suite": suite, "case": name, "passed": case.score.passed, "trials": case.score.judged}
        for (suite, name), case in side.items()
        if 0 < case.score.passed < case.score.judged and not only_the_judge_varies(case.judged)
    ]


def only_the_judge_varies(trials: Sequence[TrialFacts]) -> bool:
    """Tell whether every failure is on something that the judge accepted in another trial, word for word."""
    accepted = {(each.name, each.evidence) for trial in trials for each in trial.findings if each.met}
    return all(
        trial.failures == ("judge",)
        and trial.findings
        and all((each.name, each.evidence) in accepted for each in trial.findings)
        for trial in trials
        if trial.failures
    )


def judge_disagreements(side: Side) -> Iterator[JudgeDisagreement]:
    """Count for each case and criterion the votes on conversations that got both answers."""
    met, votes = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    for key, case in side.items():
        for trial in case.judged:
            for finding in trial.findings:
                met[*key, finding.name, finding.evidence] += finding.votes_met
                votes[*key, finding.name, finding.evidence] += finding.votes
    split = sorted(key for key in votes if 0 < met[key] < votes[key])
    for (suite, name, criterion), group in groupby(split, lambda key: key[:3]):
        keys = list(group)
        yield {
            "suite": suite,
            "case": name,
            "name": criterion,
            "met": sum(met[key] for key in keys),
            "votes": sum(votes[key] for key in keys),
        }
