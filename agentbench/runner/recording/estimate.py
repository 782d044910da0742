"""Says what will go live, and about how much recording will cost, going by the cassettes that exist."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentbench.channels.cassettes import load
from agentbench.config.records import Price
from agentbench.errors import CaseError
from agentbench.results import BASE
from agentbench.runner.jobs import Job
from agentbench.runner.recording.case_cassettes import path_of
from agentbench.values import plural

_SAMPLES = 20


class _Amount(NamedTuple):
    tokens: float
    dollars: float | None


class Planned(NamedTuple):
    """A cassette that is about to be recorded."""

    path: Path
    usual: Path  # that of the same case's first trial, in the base variant
    price: Price | None
    part: str = ""
    reused: Sequence[int] = ()


def what_goes_live(jobs: Sequence[Job]) -> str:
    """Return a sentence on the jobs that will reach a server, or nothing if there are none."""
    if not (live := [job for job in jobs if job.has_cassette and not job.entry.skip]):
        return ""
    cases, places = len({job.key[:2] for job in live}), Counter(map(_where_live, live))
    what = plural(cases, "case") if cases == len(live) else f"{len(live):,} trials of {plural(cases, 'case')}"
    if len(places) == 1:
        return f"{what} will go live {next(iter(places))}."
    return f"{what} will go live: {', '.join(f'{count:,} {place}' for place, count in places.items())}."


def _where_live(job: Job) -> str:
    if job.mode != "record_judge" and set(job.models) != {"fake"}:
        return f"on {job.key.side}"
    if helpers := job.entry.helpers:
        return f"on {' and '.join(dict.fromkeys(helpers))} (the judge or the simulated user only)"
    return "for recorded tools only"


def estimate(jobs: Sequence[Job]) -> str:
    """Return a sentence on the jobs that will be recorded, or nothing if there are none."""
    recorded = [job for job in jobs if job.mode != "live" and job.has_cassette and not job.entry.skip]
    return estimate_cassettes([list(_planned(job)) for job in recorded])


def estimate_cassettes(cases: list[list[Planned]]) -> str:
    """Return a sentence on the cassettes of each case."""
    typical = cache(_typical)
    known: list[_Amount] = []
    unknown = 0
    for cassettes_of_case in cases:
        own = [
            _amount(path, price, reused) or _amount(usual, price) or typical(usual.parent, part, price)
            for path, usual, price, part, reused in cassettes_of_case
        ]
        known += filter(None, own)
        unknown += bool(own) and own[0] is None
    if not known:
        return "There is no earlier recording with usage, so the cost cannot be estimated." * bool(unknown)
    tokens, dollars = _total(known)
    cost = ", at an unknown price" if dollars is None else f" and ${_about(dollars)}"
    rest = f" That leaves out {plural(unknown, 'case')} with no recording to go by." * bool(unknown)
    return f"That will take about {_about(tokens)} tokens{cost}.{rest}"


def _planned(job: Job) -> Iterator[Planned]:
    def cassette(part: str, model: str) -> Planned:
        usual = path_of(replace(job, trial=1, cassettes_of=BASE), part)
        price = getattr(job.entry.project.model(model), "price", None)
        return Planned(path_of(job, part), usual, price, part, () if part else job.reuses)

    if job.mode == "record" and any(model != "fake" for model in job.models):
        yield cassette("", job.models[0])
    if job.entry.helpers:
        yield cassette("judge", job.entry.helpers[0])


def _amount(path: Path, price: Price | None, reused: Sequence[int] = ()) -> _Amount | None:
    """Sum up a cassette's usage. If all of it is reused, one more request like its last is assumed."""
    amounts = {}
    with suppress(CaseError):
        for index, each in enumerate(cassette.interactions if (cassette := load(path)) else ()):
            reply = each.reply()
            if reply and reply.input_tokens is not None and reply.output_tokens is not None:
                asked, said = reply.input_tokens, reply.output_tokens
                dollars = (asked * price.input + said * price.output) / 1e6 if price else each.response.cost
                amounts[index] = _Amount(asked + said, dollars)
    paid = [amount for index, amount in amounts.items() if index not in reused] or [*amounts.values()][-1:]
    return _total(paid) if paid else None


def _typical(folder: Path, part: str, price: Price | None) -> _Amount | None:
    """Average some cassettes of the same suite, or else of the same model."""
    for paths in (folder.glob("*.json"), folder.parent.glob("*/*.json")):
        alike = (path for path in sorted(paths) if path.name.endswith(".judge.json") == bool(part))
        if amounts := list(filter(None, (_amount(path, price) for path in islice(alike, _SAMPLES)))):
            tokens, dollars = _total(amounts)
            return _Amount(tokens / len(amounts), dollars and dollars / len(amounts))
    return None


def _total(amounts: list[_Amount]) -> _Amount:
    dollars = [amount.dollars for amount in amounts if amount.dollars is not None]
    return _Amount(
        sum(amount.tokens for amount in amounts), sum(dollars) if len(dollars) == len(amounts) else None
    )


def _about(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.10f}".rstrip("0").rstrip(".")
