"""`agentbench chat`, with piped input or on a pseudo-terminal."""

import os
import select
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from agentbench import documents
from support.project import COMMAND, Ran, environment

SUITE = "suites/s.yaml"


def piped(project, lines, *words, **env):
    done = subprocess.run(
        [*COMMAND, "chat", SUITE, *words],
        cwd=project.root,
        env=environment(**project.env | env),
        input=lines if isinstance(lines, bytes) else "".join(f"{line}\n" for line in lines).encode(),
        capture_output=True,
        timeout=120,
    )
    return Ran(done.returncode, (done.stdout + done.stderr).decode(), project.root)


def saved_case(project):
    return documents.load(project.root / SUITE).data["cases"][-1]


class Terminal:
    def __init__(self, process, fd):
        self.process, self.seen, self._fd, self._read = process, b"", fd, 0

    def type(self, keys):
        os.write(self._fd, keys.encode())

    def ctrl_c(self):
        """Python's readline misses a signal that comes while it is still echoing, as no person's does."""
        stat = Path(f"/proc/{self.process.pid}/stat")
        time.sleep(0.05)
        while stat.exists() and stat.read_text().rpartition(") ")[2][0] == "R":
            time.sleep(0.01)
        self.type("\x03")

    def expect(self, text):
        while (found := self.seen.find(text.encode(), self._read)) < 0:
            assert self._take(), f"{text!r} never came after {self.seen[self._read :]!r}"
        self._read = found + len(text.encode())

    def finish(self):
        while self._take():
            pass
        return self.process.wait(30)

    def _take(self):
        assert select.select([self._fd], [], [], 30)[0], f"nothing more came after {self.seen!r}"
        try:
            self.seen += (more := os.read(self._fd, 4096))
        except OSError:  # how Linux says that the other side has closed
            return False
        return bool(more)


@contextmanager
def terminal(project, *words):
    ours, theirs = os.openpty()
    # Ctrl-C becomes a signal only on a process's controlling terminal.
    start = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    env = environment(**project.env, TERM="xterm", NO_COLOR="1", INPUTRC=os.devnull)
    command = [COMMAND[0], "-c", start, *COMMAND, "chat", SUITE, *words]
    with subprocess.Popen(command, cwd=project.root, env=env, stdin=theirs) as process:
        os.close(theirs)
        try:
            yield Terminal(process, ours)
        finally:
            process.kill()
            os.close(ours)
