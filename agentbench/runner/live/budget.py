"""What a run may spend. Cases start only while there is room for them, so that few are cut off."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from agentbench.errors import UsageError
from agentbench.runner.jobs import TrialKey
from agentbench.wire import Reply

if TYPE_CHECKING:
    from agentbench.providers import Model

_ALL = 1 - 1e-9


def require_price(model: "Model") -> None:
    """Refuse a model without a price. An Azure deployment's is known only from its first reply."""
    from agentbench.runner.live.prices import listed_cost

    sample = Reply(input_tokens=1, output_tokens=1)
    is_listed = model.price or listed_cost(model.provider, model.id, model.url("/"), sample) is not None
    if not is_listed and model.provider != "azure":
        raise UsageError(
            f"`--max-cost` needs the price of `{model.name}`, which is not known",
            hint="Give it under `prices` in the settings, or use `--max-tokens`.",
        )


@dataclass(slots=True)
class _Account:
    share: float = 0.0  # of the budget
    answered: int = 0  # requests
    unanswered: int = 0
    refused: bool = False


class Budget:
    """Tracks what a run spends. Each trial has an account, from `admits` to `close`.

    It is not safe for threads.
    """

    def __init__(self, tokens: int | None, cost: float | None) -> None:
        self._max_tokens, self._max_cost = tokens, cost
        self._tokens, self._cost = 0, 0.0
        self._answered = self._lost = 0  # requests with a known usage, and those that ended without one
        self._cases, self._by_cases, self._highest_share = 0, 0.0, 0.0  # of the trials that ran to their end
        self._accounts: dict[TrialKey, _Account] = {}
        self._why_unknown = ""  # set if the spending cannot be known
        self._is_closed = False  # to further trials

    @property
    def is_spent(self) -> bool:
        return bool(self._why_unknown) or self._used >= _ALL

    def admits(self, key: TrialKey) -> bool | None:
        """Whether the trial may start, or None while that depends on the running trials."""
        if key in self._accounts:
            return not self._accounts[key].refused
        running, left = len(self._accounts), 2 - _ALL - self._used
        self._is_closed |= self.is_spent or (not running and self._by_cases > left * self._cases)
        if (
            running
            and not self._is_closed
            and (not self._cases or (running + 1) * self._highest_share > left)
        ):
            return None
        self._accounts[key] = _Account(refused=self._is_closed)
        return not self._is_closed

    def allows(self, key: TrialKey) -> bool:
        """Whether a request may start."""
        account = self._account(key)
        account.refused |= self.is_spent
        account.unanswered += not account.refused
        return not account.refused

    def turned_down(self, key: TrialKey) -> None:
        """Note that the server refused a request, which costs nothing."""
        account = self._account(key)
        account.unanswered = max(account.unanswered - 1, 0)

    def charge(self, key: TrialKey, model: str, tokens: int | None, cost: float | None) -> None:
        if tokens is None:
            self._why_unknown = f"`{model}` reported no usage"
        elif cost is None and self._max_cost:
            self._why_unknown = f"`{model}` has no known price"
        self._tokens, self._cost = self._tokens + (tokens or 0), self._cost + (cost or 0)
        self._answered += 1
        self.turned_down(key)
        account = self._account(key)
        account.answered += 1
        account.share += self._share(tokens or 0, cost or 0)

    def close(self, key: TrialKey) -> str | None:
        """Close the account. Return the reason if the trial was refused or cut off."""
        account = self._accounts.pop(key, None) or _Account()
        self._lost += account.unanswered
        if account.refused:
            return self._reason()
        if account.answered:
            self._cases, self._by_cases = self._cases + 1, self._by_cases + account.share
            self._highest_share = max(self._highest_share, account.share)
        elif self._lost and not self._answered:
            self._why_unknown = "no request has come back with its usage"
        return None

    @property
    def _used(self) -> float:
        """Return the share of the budget that is spent.

        A request that broke off may have been billed, so it counts as an average one.
        """
        return self._share(self._tokens, self._cost) * (1 + self._lost / max(self._answered, 1))

    def _share(self, tokens: int, cost: float) -> float:
        return max(tokens / (self._max_tokens or inf), cost / (self._max_cost or inf))

    def _account(self, key: TrialKey) -> _Account:
        return self._accounts.get(key) or _Account()  # a thread may outlive its trial

    def _reason(self) -> str:
        if self._why_unknown:
            return f"the budget cannot be kept, since {self._why_unknown}"
        spent = [f"{self._tokens:,} of {self._max_tokens:,} tokens"] if self._max_tokens else []
        spent += [f"${self._cost:.4f} of ${self._max_cost:g}"] if self._max_cost else []
        lost = f", besides {self._lost:,} requests of unknown usage" if self._lost else ""
        return f"the budget has no room for more ({' and '.join(spent)} spent{lost})"
