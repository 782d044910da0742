"""A real scheduler and two workers on loopback, each in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from types import SimpleNamespace

import psutil
import pytest
from support.loopback import ModelServer
from support.project import environment
from support.scale import case, essence, every_verdict, is_gone, like_the_fake, marks, started, suite, until

from agentbench.redaction import Redactor
from agentbench.runner.dask import secret_files

pytestmark = pytest.mark.skipif(not find_spec("distributed"), reason="it needs the extra `dask`")

WORKERS_KEY, CLIENTS_KEY = "sk-workers-9d8c7b6a5f4e3d2c1b0a", "sk-clients-0a1b2c3d4e5f6a7b8c9d"


@contextmanager
def dask(folder, *words, **env):
    folder.mkdir()
    command = [sys.executable, "-m", "dask", *map(str, words), "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, cwd=folder, env=environment(TMPDIR=str(folder), **env), **quiet
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    (home / "marks").mkdir()
    with ExitStack() as stack:
        server = stack.enter_context(ModelServer(like_the_fake))
        stack.enter_context(
            dask(home / "scheduler", "scheduler", "--port", 0, "--scheduler-file", home / "at")
        )
        until(lambda: (home / "at").exists() and (home / "at").read_text().endswith("}"))
        address = json.loads((home / "at").read_text())["address"]
        env = {"MARKS": str(home / "marks"), "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": WORKERS_KEY}
        workers = [
            stack.enter_context(dask(home / name, "worker", address, "--no-nanny", "--nthreads", 1, **env))
            for name in ("one", "two")
        ]
        wait = f"import distributed; distributed.Client({address!r}).wait_for_workers(2)"
        subprocess.run([sys.executable, "-c", wait], check=True, timeout=60)
        yield SimpleNamespace(address=address, root=home, server=server, workers=workers)


def test_it_gives_the_results_of_one_process_and_follows_changed_code(project, cluster, tmp_path_factory):
    suite(project, [*every_verdict(), case("connects", f"connect:{cluster.server.port}")])
    plain, there = project.run(), project.run("--dask", cluster.address)
    assert (there.code, essence(there)) == (1, essence(plain))
    assert there["connects"]["error_info"]["kind"] == "refused"

    project.edit("suites/tools.py", '"done"', '"other"')
    elsewhere = tmp_path_factory.mktemp("elsewhere")  # from where paths are absolute
    suites, project.root = project.root / "suites", elsewhere
    changed = project.cli("run", suites, "--dask", cluster.address, "-o", "out", folder="out")
    assert (changed["fails"]["verdict"], changed["passes 1"]["verdict"]) == ("passed", "failed")
    assert changed["passes 1"]["checks"][0]["quote"]["file"] == str(suites / "s.yaml")
    assert str(cluster.root) not in json.dumps(changed.results)


def test_cassettes_come_back_and_go_out_and_the_workers_use_their_own_key(project, cluster):
    suite(project, [case(f"c{n}") for n in range(6)], model="openai:m")
    project.write(".env", f"OPENAI_API_KEY={CLIENTS_KEY}\n")
    stopped = project.record("--dask", cluster.address, "--max-tokens", 900)
    assert (stopped.code, len(cluster.server.requests), len(project.cassettes())) == (1, 8, 4), stopped
    rest = project.record("--dask", cluster.address)
    assert (rest.code, len(cluster.server.requests), len(project.cassettes())) == (0, 12, 6), rest
    assert {seen.headers["authorization"] for seen in cluster.server.requests} == {f"Bearer {WORKERS_KEY}"}
    assert project.run().code == 0


def test_an_image_goes_out_and_its_stored_copy_comes_back(project, cluster):
    history = [{"role": "user", "content": {"image": "photo.png"}}]
    suite(project, [case("c") | {"history": history}], model="openai:m")
    (project.root / "suites/photo.png").write_bytes(photo := b"\x89PNG" + bytes(9000))
    assert project.record("--dask", cluster.address).code == 0
    assert [file.read_bytes() for file in project.root.glob("cassettes/_media/*")] == [photo]
    assert project.run("--dask", cluster.address).code == 0


def test_a_variant_runs_there_and_its_recording_is_taken_over(project, cluster):
    suite(project, [case("c")], model="openai:m", variants={"same": {}})
    assert project.record("--dask", cluster.address, "--variant", "same")["c"]["variant"] == "same"
    taken = project.record("--dask", cluster.address)
    assert (taken.code, taken["c"]["source"], len(project.cassettes())) == (0, "replay", 2), taken


def test_what_travels(project, cluster):
    listing = (
        'return " ".join(sorted(str(p) for p in Path().rglob("*") if p.is_file() and p.suffix != ".pyc"))'
    )
    suite(project, [case("{{ id }}", each="../private/rows.csv")])
    project.edit("suites/tools.py", 'return "done"', listing)
    files = {
        ".env": f"OPENAI_API_KEY={CLIENTS_KEY}",
        ".gitignore": "private/",
        "private/rows.csv": "id\nlists",
        "private/other.txt": "ignored",
        "data/menu.json": "{}",
        "data/notes.txt": f"the key is {CLIENTS_KEY}",
        "data/server.txt": "-----BEGIN PRIVATE KEY-----",
        "data/credentials.json": "{}",
        "data/prod.env": "A=b",
        "data/big.bin": "x" * 6_000_000,
        "venv/pyvenv.cfg": "",
        **{f"huge/{n}.txt": "" for n in range(2001)},
    }
    for name, text in files.items():
        project.write(name, text)
    (project.root / "data/link.txt").symlink_to(project.root / ".env")
    ran = project.run("--dask", cluster.address)
    sent = ["agentbench.toml", "data/menu.json", "private/rows.csv", "suites/s.yaml", "suites/tools.py"]
    assert ran["lists"]["turns"][0]["reply"].split() == sent
    assert "data/big.bin (too large)" in ran.out

    project.edit("suites/tools.py", "class Tools:", f"KEY = '{CLIENTS_KEY}'\nclass Tools:")
    ran = project.run("--dask", cluster.address)
    assert (ran.code, "suites/tools.py, but it holds a secret" in ran.out) == (2, True)


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        ("credentials.py", "KEY = os.environ['SHOP_KEY']", False),
        ("credentials.py", "PASSWORD = 'hunter2hunter2'", True),
        ("config.py", f"client = OpenAI(api_key='{WORKERS_KEY}')", True),
        ("rows.csv", f"repeat {WORKERS_KEY}", False),
        ("secrets.yaml", "a: b", True),
    ],
)
def test_a_needed_file_is_held_back_only_for_a_secret(project, name, text, is_secret):
    assert secret_files.is_secret(project.write(name, text), Redactor({}), is_suite=False) == is_secret


def test_a_key_that_the_workers_lack_is_named(project, cluster):
    suite(project, [case("a")], model="huggingface:m")
    ran = project.run(
        "--dask", cluster.address, "--live", HF_TOKEN=CLIENTS_KEY, HF_BASE_URL=cluster.server.url
    )
    assert (ran.code, "needs a key in HF_TOKEN" in ran.out) == (2, True), ran


def test_a_bad_address_and_a_missing_extra(project):
    suite(project, [case("a")])
    ran = project.run("--dask", "nonsense://127.0.0.1:0")
    assert (ran.code, "no Dask scheduler answers" in ran.out, ran.folder.exists()) == (2, True, False), ran
    project.write("hide/sitecustomize.py", "import sys\nsys.modules['distributed'] = None\n")
    ran = project.run("--dask", "nonsense://127.0.0.1:0", PYTHONPATH=str(project.root / "hide"))
    assert (ran.code, 'pip install ".[dask]"' in ran.out) == (2, True), ran


def test_a_client_that_is_killed_leaves_nothing_behind(project, cluster):
    suite(project, [case("a", "wait alone")])
    with started(project, "run", "--dask", cluster.address) as run:
        [worker] = until(lambda: marks(cluster, "wait alone"))
        run.kill()
    until(lambda: is_gone(worker) and not any("tools.py" in files for _, _, files in os.walk(cluster.root)))


def test_a_dask_worker_that_is_killed_and_a_case_that_crashes_cost_that_case(project, cluster):
    """The last test, since it leaves the cluster with one worker."""
    suite(project, [case("a", "wait"), case("b", "wait"), case("exit", "exit")])
    with started(project, "run", "--dask", cluster.address, "-j", 2) as run:
        until(lambda: len(marks(cluster, "wait")) == 2)
        parents = {psutil.Process(pid).parent().ppid() for pid in marks(cluster, "wait")}
        assert parents == {worker.pid for worker in cluster.workers}
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        (cluster.root / "marks/go").touch()
        out = run.communicate()[0]
    assert ("2 passed, 1 error" in out, "took its process down" in out) == (True, True), out
    assert cluster.workers[1].poll() is None
