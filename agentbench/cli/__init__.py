"""The `agentbench` command. Each command's module is imported only when it is asked for."""

import atexit
import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from agentbench.cli.arguments import parser
from agentbench.cli.claiming import claimed
from agentbench.cli.output import set_up_streams
from agentbench.errors import AgentbenchError
from agentbench.signals import exit_code_of, raise_terminated


def command() -> int:
    """Run `main` as the whole of this process."""
    code = main()
    if sys.argv[1:2] in (["run"], ["record"]):  # None of the user's code has run here.
        atexit.register(_exit_quickly, code)
    return code


def _exit_quickly(code: int) -> None:
    """Run the other exit handlers, and spare the interpreter the time to free each object."""
    atexit.unregister(_exit_quickly)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    set_up_streams()
    words = sys.argv[1:] if arguments is None else arguments
    options = parser(*words[:1]).parse_args(words)
    signal.signal(signal.SIGTERM, raise_terminated)
    gc.disable()  # imports and loading make much that lasts and little garbage; `loaded()` turns it on again
    try:
        with claimed(options.out if options.module == "run" else None):
            return int(_module_for(options).main(options))
    except KeyboardInterrupt as interruption:
        return exit_code_of(interruption)
    except (AgentbenchError, OSError) as error:
        from agentbench.cli.common import complain

        complain(error)
        return 2 if isinstance(error, AgentbenchError) else 1
    finally:
        gc.freeze()  # or the interpreter would spend its last moments looking for garbage
        gc.enable()


def _module_for(options: Namespace) -> ModuleType:
    if options.module != "run" or options.watch:
        return import_module(f"agentbench.cli.{options.module}")
    from agentbench.cli.read_ahead import reading_ahead

    with reading_ahead(options.paths):
        import_module("agentbench.runner.workers.template")  # while the suites are parsed
        return import_module("agentbench.cli.run")
