import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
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
LIBRARY = """
    import os
    WORD = os.environ.get("WORD", "one")
    LOADED_IN = os.getpid()
    def word():
        return WORD
"""
USES_LIBRARY = """
    import os
    # first
    import library
    from agentbench import kernel_function

    with open("loaded_in", "w") as file:
        file.write("this run" if library.LOADED_IN == os.getpid() else "another process")

    class Tools:
        @kernel_function
        def word(self) -> str:
            return library.word()
"""
HANGS = "open('started', 'w').write(f'{os.getpid()} {library.LOADED_IN}') and __import__('time').sleep(60)"

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")
forks = pytest.mark.skipif(sys.platform != "linux", reason="keeps libraries loaded")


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

    def interrupt(self, number=signal.SIGINT):
        self.process.send_signal(number)
        code = self.process.wait(30)
        self.reader.join()
        return code, "".join(self.lines.get() for _ in range(self.lines.qsize()))


@contextmanager
def watching(project, *words, plugin=PLUGIN, **env):
    project.write("tools.py", plugin)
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
            process.terminate()
            watcher.reader.join()


def started_process(project, watcher):
    started = project.root / "started"
    while not (started.exists() and started.read_text()):
        assert watcher.process.poll() is None
        time.sleep(0.02)
    return int(started.read_text().split()[0])


def is_gone(pid):
    """An orphan stays a zombie where nothing reaps it, as in some containers."""
    with suppress(OSError):
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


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


def test_no_key_lies_in_the_temporary_folder_during_a_run(project, tmp_path_factory):
    folder, key = tmp_path_factory.mktemp("temporary"), "sk-Aa11Bb22Cc33Dd44"
    with watching(project, HANG="1", CRM_KEY=key, TMPDIR=str(folder)) as watcher:
        started_process(project, watcher)
        [log] = folder.rglob("run.log")
        assert key.encode() not in log.read_bytes()


def test_ctrl_c_ends_the_run_too(project):
    with watching(project, HANG="1") as watcher:
        pid = started_process(project, watcher)
        code, said = watcher.interrupt()
    assert code == 130 and "interrupted" in said and "Traceback" not in said
    assert is_gone(pid)


def library_path(project):
    return os.pathsep.join(filter(None, [str(project.root / "site-packages"), os.environ.get("PYTHONPATH")]))


@contextmanager
def watching_with_library(project, library=LIBRARY, **env):
    project.write("site-packages/library.py", library)
    with watching(project, plugin=USES_LIBRARY, PYTHONPATH=library_path(project), **env) as watcher:
        assert "1 passed" in watcher.until()
        yield watcher


def save(project, watcher):
    project.edit("tools.py", "class Tools:", "class Tools: #")
    return watcher.until()


def was_warm(project):
    return (project.root / "loaded_in").read_text() == "another process"


@forks
def test_libraries_stay_loaded_and_the_projects_code_is_fresh(project):
    with watching_with_library(project) as watcher:
        assert not was_warm(project)
        project.edit("tools.py", "library.word()", "library.word() * 2")
        assert 'got "oneone"' in watcher.until() and was_warm(project)
        project.edit("tools.py", "* 2", "* ")
        assert watcher.until().count("SyntaxError") == 1
        project.edit("tools.py", "* ", "* 1")
        assert "1 passed" in watcher.until() and was_warm(project)


@forks
@pytest.mark.parametrize(
    "edit",
    [
        lambda project: project.write(".env", "WORD=two"),
        lambda project: project.edit("tools.py", "# first", "os.environ['WORD'] = 'two'"),
        lambda project: project.write("library.py", LIBRARY.replace("one", "two")),
    ],
    ids=["dotenv", "set by the app", "shadowed"],
)
def test_an_edit_that_bears_on_a_library_has_it_loaded_anew(project, edit):
    with watching_with_library(project) as watcher:
        edit(project)
        assert 'got "two"' in watcher.until() and not was_warm(project)
        assert 'got "two"' in save(project, watcher)
        assert was_warm(project) != (project.root / "library.py").exists()


@forks
def test_an_upgraded_library_is_loaded_anew(project):
    with watching_with_library(project) as watcher:
        assert "1 passed" in save(project, watcher) and was_warm(project)
        project.edit("site-packages/library.py", '"one"', '"three"')
        assert 'got "three"' in save(project, watcher)


BASE = """
    _word, OPTIONS, HOOKS = "one", {"words": {}}, []
    word = lambda: _word
    class Settings:
        __slots__ = ("word",)
        default = None
    settings = Settings()
    def configure(word):
        global _word
        _word = word
"""
READS_BASE = """
    import base, sys
    WORD = getattr(base, "NEW", None) or getattr(base.settings, "word", base.Settings.default) or base.word()
    WORD = base.OPTIONS["words"].get("first") or getattr(sys.modules.get("optional"), "word", WORD)
    for hook in base.HOOKS:
        WORD = hook()
"""


@forks
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("base.word = lambda: 'two'", ""),
        ("base.configure('two')", "base.configure('one')"),
        ("base.NEW = 'two'", ""),
        ("base.settings.word = 'two'", ""),
        ("base.Settings.default = 'two'", ""),
        ("base.OPTIONS['words']['first'] = 'two'", ""),
        ("base.HOOKS.append(lambda: 'two')", ""),
        ("__import__('sys').modules['optional'] = type('Stub', (), {'word': 'two'})", ""),
    ],
)
def test_what_is_set_on_one_library_reaches_another_as_it_loads(project, before, after):
    project.write("site-packages/base.py", BASE)
    project.write("site-packages/library.py", LIBRARY + READS_BASE)
    plugin = USES_LIBRARY.replace("# first", "import base\n    # before").replace(
        "    from", "    # after\n    from"
    )
    with watching(project, plugin=plugin, PYTHONPATH=library_path(project)) as watcher:
        assert "1 passed" in watcher.until()
        project.write("tools.py", plugin.replace("# before", before).replace("# after", after))
        assert 'got "two"' in watcher.until()
        assert 'got "two"' in save(project, watcher) and not was_warm(project)


@forks
def test_what_a_tool_sets_reaches_a_module_that_a_library_loads_late(project):
    project.write("site-packages/late.py", "from library import WORD")
    with watching_with_library(
        project, LIBRARY.replace("return WORD", "return __import__('late').WORD")
    ) as watcher:
        project.edit("tools.py", "return library.word()", "library.WORD = 'two'; return library.word()")
        assert 'got "two"' in watcher.until() and was_warm(project)


@forks
def test_libraries_that_load_before_anything_is_set_stay_loaded(project):
    with watching_with_library(project) as watcher:
        project.edit("tools.py", "class Tools:", "library.WORD = 'two'\nclass Tools:")
        assert 'got "two"' in watcher.until()
        assert 'got "two"' in save(project, watcher) and was_warm(project)


@forks
def test_an_import_that_was_removed_is_missed(project):
    project.write("site-packages/package/__init__.py", "")
    project.write("site-packages/package/part.py", "WORD = 'one'")
    with watching_with_library(project) as watcher:
        project.edit("tools.py", "import library", "import library, package.part")
        assert "1 passed" in watcher.until()
        project.edit("tools.py", "library.word()", "package.part.WORD")
        assert "1 passed" in watcher.until() and was_warm(project)
        project.edit("tools.py", "library, package.part", "library, package")
        assert "1 passed" not in watcher.until()


@forks
def test_a_variable_that_a_library_sets_is_there_in_a_warm_run(project):
    with watching_with_library(
        project, LIBRARY + "    os.environ['SET'] = 'two'; os.unsetenv('OTHER')"
    ) as watcher:
        project.edit("tools.py", "library.word()", "os.environ['SET']")
        assert 'got "two"' in watcher.until() and was_warm(project)


@forks
def test_a_library_that_connects_as_it_loads_is_refused_in_a_warm_run_too(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connects = f"""
    import contextlib, socket
    with contextlib.suppress(Exception):
        socket.create_connection({server.getsockname()}).close()
"""
        with watching_with_library(project, LIBRARY + connects) as watcher:
            assert "1 passed" in save(project, watcher) and was_warm(project)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@forks
def test_a_library_that_starts_a_thread_is_loaded_in_every_run(project):
    thread = "    import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
    with watching_with_library(project, LIBRARY + thread) as watcher:
        said = save(project, watcher)
        assert "starts a thread" in said and "1 passed" in said and not was_warm(project)
        assert "starts a thread" not in save(project, watcher)


@forks
def test_a_warm_run_writes_the_results_of_a_plain_one(project):
    project.write("early.py", "")
    project.write("late.py", "")
    with watching_with_library(project) as watcher:
        project.edit("tools.py", "# first", "import early")
        watcher.until()
        project.edit("tools.py", "library.word()", "__import__('late') and library.word()")
        assert "1 passed" in watcher.until() and was_warm(project)
    warm = json.loads((project.root / "reports/latest/results.jsonl").read_text())
    project.env["PYTHONPATH"] = library_path(project)
    [plain] = project.cli("run").results
    assert "late.py" in plain["files_read"]
    for key in ("verdict", "files_read", *(key for key in plain if "fingerprint" in key)):
        assert warm[key] == plain[key]


def test_runs_are_cold_without_fork(project):
    with watching_with_library(project, AGENTBENCH_START_METHOD="spawn") as watcher:
        assert "1 passed" in save(project, watcher) and not was_warm(project)


def test_any_file_that_was_read_starts_a_run(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("editable") / "editable.py"
    outside.write_text("END = 'e'")
    project.write(".prompts/start.xml", "o")
    project.write("middle", "n")
    plugin = """
        import sqlite3
        from pathlib import Path
        import editable
        from agentbench import kernel_function

        START = Path(".prompts/start.xml").read_text()

        class Tools:
            @kernel_function
            def word(self) -> str:
                sqlite3.connect("app.db").execute("pragma user_version = 1")
                return START + Path("middle").read_text() + editable.END
    """
    path = os.pathsep.join(filter(None, [str(outside.parent), os.environ.get("PYTHONPATH")]))
    with watching(project, plugin=plugin, PYTHONPATH=path) as watcher:
        assert "1 passed" in watcher.until() and watcher.stays_quiet()
        project.write(".prompts/start.xml", "a")
        assert 'got "ane"' in watcher.until()
        project.write("middle", "r")
        assert 'got "are"' in watcher.until()
        outside.write_text("END = 'm'")
        assert 'got "arm"' in watcher.until()


def test_the_watch_outlives_an_import_that_crashes_or_hangs(project):
    with watching_with_library(project) as watcher:
        project.edit("tools.py", "import library", "import library; os._exit(9)")
        assert "exit code 9" in watcher.until()
        project.edit("tools.py", "os._exit(9)", HANGS)
        pid = started_process(project, watcher)
        project.edit("tools.py", "sleep(60)", "sleep(0)")
        assert "that run was stopped" in watcher.until()
        assert "1 passed" in watcher.until() and is_gone(pid)


@forks
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_a_warm_run_and_leaves_no_process(project, number, code):
    with watching_with_library(project) as watcher:
        project.edit("tools.py", "library.word()", HANGS)
        started_process(project, watcher)
        ended_with, said = watcher.interrupt(number)
    assert ended_with == code and "interrupted" in said and "Traceback" not in said and was_warm(project)
    assert all(is_gone(int(pid)) for pid in (project.root / "started").read_text().split())


@pytest.mark.parametrize(
    ("words", "message"),
    [(["record"], "could cost money"), (["run", "--live"], "could cost money"), (["run", "x"], "not exist")],
)
def test_what_it_refuses(project, words, message):
    ran = project.cli(*words, "--watch")
    assert ran.code == 2 and message in ran.out
