"""Judges every mutant of one case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, permutations
from typing import NamedTuple

from agentbench.checks import Expectations, Intended, evaluate
from agentbench.checks.call_matching import is_named
from agentbench.checks.intended import MUTATIONS
from agentbench.mutation.call_mutants import call_mutants
from agentbench.mutation.reply_mutants import reply_mutants
from agentbench.mutation.sampling import chosen_calls
from agentbench.mutation.suggestions import Suggestion, fails, suggest, verdict_of
from agentbench.mutation.transcript_editor import Mutant, TranscriptEditor
from agentbench.transcript import Call, Transcript
from agentbench.values import ABSENT


@dataclass(slots=True)
class Counts:
    caught: int = 0
    survived: int = 0
    intended: int = 0  # No check failed on these, and the case says that they may pass.
    unjudged: int = 0  # No check failed on these, and one could not be judged.


class Survivor(NamedTuple):
    """A mutant that passed."""

    cause: str
    sentence: str
    turn: int  # It counts from 1.
    tool: str | None
    suggestion: Suggestion | None  # None if nothing was found that passes the real transcript
    intended: str  # This item of `intended:`, in YAML, would accept it.
    fallback: Suggestion | None = None  # A row of `each` also has this suggestion, which names no value.
    rows: int | None = None  # It stands for this many rows of `each`.
    all_rows: bool = True  # Every row was mutated, so a suggestion could be tried on all of them.


@dataclass(slots=True)
class CaseMutations:
    calls: Counts = field(default_factory=Counts)
    replies: Counts = field(default_factory=Counts)
    survivors: list[Survivor] = field(default_factory=list)  # They are sorted by cause, with calls first.
    not_mutated: str | None = None  # This says why the case was not mutated.
    calls_passed_over: int = 0  # These calls were not mutated, since others like them were.

    @property
    def suggestions(self) -> list[Suggestion]:
        """List each suggestion once, though many survivors may share it."""
        return list({id(own): own for each in self.survivors if (own := each.suggestion)}.values())


def mutate(
    expectations: Expectations,
    transcript: Transcript,
    intended: Intended,
    *,
    read_only: Sequence[str] = (),
    is_row: bool = False,
) -> CaseMutations:
    """Judge the mutants of a passing transcript, and suggest checks for those that survive."""
    real = evaluate(expectations, transcript, explain=False)
    if real.verdict != "passed":
        return CaseMutations(not_mutated=real.error.message if real.error else "the case fails")
    calls = chosen_calls(expectations, transcript)
    result = CaseMutations(calls_passed_over=len(transcript.calls) - len(calls))
    survivors: list[Mutant] = []
    accepted: list[Mutant] = []
    free: list[Mutant] = []
    for mutant, verdict in _judged(expectations, transcript, calls):
        counts = result.calls if mutant.call else result.replies
        if verdict == "failed":
            counts.caught += 1
        elif _is_read_only(mutant, read_only):
            counts.intended += 1
            if mutant.cause != "replaced":  # The tool in its place may not be read-only.
                free.append(mutant)
        elif _is_intended(mutant, intended):
            counts.intended += 1
            accepted.append(mutant)
        elif verdict == "error":
            counts.unjudged += 1
        else:
            counts.survived += 1
            survivors.append(mutant)
    survivors.sort(key=lambda mutant: MUTATIONS.index(mutant.cause))
    suggestions = suggest(expectations, transcript, survivors, accepted, free, is_row)
    result.survivors = [_survivor(each, *own) for each, own in zip(survivors, suggestions, strict=True)]
    if not is_row:  # Rows are joined once their suggestions are templates.
        join_suggestions([result])
    return result


def join_suggestions(rows: Iterable[CaseMutations]) -> None:
    """Let the suggestions of one case that add the same `expect` each hold all of its keys."""
    suggestions = {id(own): own for found in rows for own in found.suggestions}
    for one, other in permutations(suggestions.values(), 2):
        if one.path == other.path and one.path[-1:] != ("expect",):
            one.beside[other.key] = other.value


def _judged(
    expectations: Expectations, transcript: Transcript, calls: list[Call]
) -> Iterator[tuple[Mutant, str]]:
    """Yield each mutant with its verdict."""
    forbids_errors = _forbids_errors(expectations)
    first_checks = _first_checks(expectations, len(transcript.turns) == 1)
    editor = TranscriptEditor(transcript)
    for mutant in chain(call_mutants(editor, calls), reply_mutants(editor)):
        if (mutant.is_rejected and forbids_errors) or fails(first_checks.get(mutant.turn), mutant):
            yield mutant, "failed"
            continue
        verdict = verdict_of(expectations, mutant.transcript)
        # A `python` check may fail on an unobserved result, so it counts only if the old results agree.
        is_in_doubt = expectations.functions and verdict != "error" and editor.has_forgotten(mutant)
        if is_in_doubt and verdict_of(expectations, editor.with_old_results(mutant)) != verdict:
            verdict = "error"
        yield mutant, verdict


def _forbids_errors(expectations: Expectations) -> bool:
    """Tell whether any call that fails would fail the case."""
    specs = [expect.calls for _, _, expect in expectations.parts() if expect.calls]
    expects_one = any(pattern.error is not ABSENT for spec in specs for _, pattern in spec.patterns())
    return not (expects_one or expectations.allow_tool_errors or expectations.skip_failed_calls)


def _first_checks(expectations: Expectations, is_one_turn: bool) -> dict[int, Expectations]:
    """Give each turn's own checks without `python`. They catch most mutants, which saves judging the rest."""
    lenient = replace(expectations, whole=None, always=None, allow_tool_errors=True, allow_stops=True)
    turns = [expectations.whole] if is_one_turn and not any(expectations.turns) else expectations.turns
    return {
        index: replace(lenient, turns=[*[None] * index, expect.replace(python=None)])
        for index, expect in enumerate(turns)
        if expect and (index or expectations.functions)
    }


def _is_read_only(mutant: Mutant, read_only: Sequence[str]) -> bool:
    """Tell whether the mutant changes a call of a read-only tool, or only moves a call past such calls."""
    if not (read_only and mutant.call):
        return False
    own, *overtaken = (any(is_named(c, name) for name in read_only) for c in (mutant.call, *mutant.overtaken))
    return own or (bool(overtaken) and all(overtaken))


def _is_intended(mutant: Mutant, intended: Intended) -> bool:
    return any(
        not freedom.targets or any(_is_target(mutant, target) for target in freedom.targets)
        for freedom in intended
        if freedom.mutation == mutant.cause
    )


def _is_target(mutant: Mutant, target: str) -> bool:
    names = [target, *(target.removesuffix(f".{argument}") for argument in mutant.arguments)]
    return mutant.call is not None and any(is_named(mutant.call, name) for name in names)


def _survivor(mutant: Mutant, suggestion: Suggestion | None, fallback: Suggestion | None) -> Survivor:
    tool = mutant.tool
    freedom = f"{mutant.cause}: {'.'.join([tool, *mutant.arguments[:1]])}" if tool else mutant.cause
    sentence = f"{mutant.change} and this case would still pass."
    return Survivor(mutant.cause, sentence, mutant.turn + 1, tool, suggestion, freedom, fallback)
