import os
import signal
import subprocess
import time
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread

import pytest
from support.project import COMMAND, environment

PLUGIN = """
    import os, pathlib, time
    from agentbench import kernel_function

    class Tools:
        @kernel_function
        def word(self) -> str:
            if "LOG" in os.environ:
                pathlib.Path("log.txt").write_text("called")
            if "HANG" in os.environ:
                pathlib.Path("started").write_text(str(os.getpid()))
                time.sleep(60)
            return "one"
"""
SUITE = """
    agent: {plugins: {tools: "../tools.py:Tools"}}
    cases:
      - name: says
        each: rows.csv
        user: Hi.
        fake: [call: word, say: "{{ result }}"]
        expect: {reply: "{{ wanted }}"}
"""

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")


class Watcher:
    def __init__(self, process):
        self.process, self.lines = process, SimpleQueue()
        self.reader = Thread(target=lambda: [self.lines.put(line) for line in process.stdout])
        self.reader.start()

    def until(self, words="Watching"):
        text = ""
        while words not in text:
            text += self.lines.get(timeout=60)
        return text

    def stays_quiet(self):
        time.sleep(0.8)
        return self.lines.empty()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        code = self.process.wait(30)
        self.reader.join()
        return code, "".join(self.lines.get() for _ in range(self.lines.qsize()))


@contextmanager
def watching(project, *words, **env):
    project.write("tools.py", PLUGIN)
    project.write("suites/s.yaml", SUITE)
    project.write("suites/rows.csv", "wanted\none\n")
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    env["PYTHONDONTWRITEBYTECODE"] = ""
    command = [*COMMAND, "run", "--watch", *words]
    with subprocess.Popen(command, cwd=project.root, env=environment(**env), **output) as process:
        watcher = Watcher(process)
        try:
            yield watcher
        finally:
            process.kill()
            watcher.reader.join()


def test_each_kind_of_edit_runs_again_and_its_own_reports_do_not(project):
    with watching(project, "-o", "suites/out", "--junit", "junit.txt") as watcher:
        assert "1 passed" in watcher.until()
        for name in ("reports/x/run.json", ".venv/a.py", "node_modules/a.js", "suites/.#s.yaml", "a.log"):
            project.write(name, "")
        assert watcher.stays_quiet()

        before = (project.root / "tools.py").stat()
        project.edit("tools.py", '"one"', '"two"')
        os.utime(project.root / "tools.py", ns=(before.st_atime_ns, before.st_mtime_ns))  # the same second
        said = watcher.until()
        assert "tools.py changed" in said and 'got "two"' in said
        project.edit("suites/rows.csv", "one", "two")
        assert "1 passed" in watcher.until()
        project.edit("suites/s.yaml", "expect", "expcet")
        assert "unknown key `expcet`" in watcher.until()
        project.write("agentbench.toml", "sutes = []")
        assert "Did you mean `suites`?" in watcher.until()
        project.write("cassettes/m/s/c.json", "{}")
        assert "c.json changed" in watcher.until()
        assert watcher.interrupt() == (130, "\n")


def test_a_tool_that_writes_a_file_starts_no_endless_loop(project):
    with watching(project, LOG="1") as watcher:
        assert watcher.until("run after run").count("1 passed") == 3
        watcher.until()
        assert watcher.stays_quiet()
        project.edit("suites/rows.csv", "one", "two")
        assert "1 failed" in watcher.until()
        assert watcher.stays_quiet()


def test_ctrl_c_ends_the_run_too(project):
    started = project.root / "started"
    with watching(project, HANG="1") as watcher:
        while not (started.exists() and started.read_text()):
            assert watcher.process.poll() is None
            time.sleep(0.02)
        code, said = watcher.interrupt()
    assert code == 130 and "interrupted" in said and "Traceback" not in said
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["record"], "could cost money"), (["run", "--live"], "could cost money"), (["run", "x"], "not exist")],
)
def test_what_it_refuses(project, words, message):
    ran = project.cli(*words, "--watch")
    assert ran.code == 2 and message in ran.out
