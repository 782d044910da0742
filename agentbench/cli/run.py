"""`agentbench run` and `agentbench record`."""

from argparse import Namespace

from agentbench.cli.common import loaded
from agentbench.errors import UsageError
from agentbench.runner import Options


def main(args: Namespace) -> int:
    if args.watch:
        from agentbench.cli.watch import watch

        return watch(args)
    with loaded(args.paths, _options(args), ["agentbench.cli.executing"]) as (harness, entries):
        from agentbench.cli.executing import run_cases

        return run_cases(args, harness, entries)


def _options(args: Namespace) -> Options:
    if args.out and args.resume and args.out.resolve() != args.resume.resolve():
        raise UsageError("`--resume` goes on in its own folder, so `-o` cannot name another")
    if args.until_decided and (args.shard or args.last_failed):
        option = "--shard" if args.shard else "--last-failed"
        message = f"`--until-decided` draws from all the cases, so it cannot go with `{option}`"
        raise UsageError(message, hint=f"Leave out `{option}`.")
    if args.fail_on and args.last_failed:
        message = "`--fail-on` cannot go with `--last-failed`, since failures tried again may pass by chance"
        raise UsageError(message, hint="Leave out `--last-failed`.")
    if args.margin is not None:
        from agentbench.analysis.comparison import require_valid_margin

        require_valid_margin(args.margin)
    if args.command == "record":
        mode = "record_all" if args.all else "record"
    else:
        mode = "live" if args.live else "replay"
    return Options(
        mode=mode,  # type: ignore[arg-type]
        variants=tuple(args.variant),
        jobs=args.jobs,
        timeout=args.timeout,
        debuggable=True,
        dask=args.dask,
        per_minute=args.rpm,
        max_tokens=args.max_tokens,
        max_cost=args.max_cost,
        first_failure=args.exitfirst,
        out=args.resume or args.out,
        resume=args.resume is not None,
        baseline=args.baseline,
        until_decided=args.until_decided,
        margin=args.margin,
        fail_on=args.fail_on,
    )
