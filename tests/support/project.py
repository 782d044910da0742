"""A project in a temporary folder, used through the real command line."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "agentbench"]
_NOT_INHERITED = ("OPENAI_", "AZURE_", "ANTHROPIC_", "OLLAMA_", "HF_TOKEN", "OTEL_", "GITHUB_", "PYTEST_")
_NOT_INHERITED += ("AWS_", "GOOGLE_", "GEMINI_")


def environment(**extra):
    """No test can reach a real model, whatever keys the machine has."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    for name in ("CI", "FORCE_COLOR", "NO_COLOR", "GLOBAL_LLM_SERVICE"):
        inherited.pop(name, None)
    return inherited | extra


@dataclass
class Ran:
    code: int
    out: str  # stdout, then stderr
    folder: Path

    @property
    def results(self):
        return [json.loads(line) for line in (self.folder / "results.jsonl").read_text("utf-8").splitlines()]

    @property
    def verdicts(self):
        return {result["case"]: result["verdict"] for result in self.results}

    def __getitem__(self, case):
        [result] = [result for result in self.results if result["case"] == case]
        return result

    def __repr__(self):
        return f"exit {self.code}\n{self.out}"


class Project:
    def __init__(self, root):
        self.root = root
        self.env = {}
        self._runs = 0
        self.write("agentbench.toml", "")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def edit(self, name, old, new):
        text = (self.root / name).read_text("utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def use(self, server):
        """Makes `openai:m` a model on this loopback server."""
        self.env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "sk-test-4f9a8b7c6d5e4f3a2b1c"}

    def process(self, command, env, timeout=120):
        return subprocess.run(
            command,
            cwd=self.root,
            env=environment(**self.env | env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )

    def cli(self, *words, folder="reports/latest", **env):
        done = self.process([*COMMAND, *map(str, words)], env)
        return Ran(done.returncode, done.stdout + done.stderr, self.root / folder)

    def run(self, *words, command="run", **env):
        """Runs `suites/` into a new folder."""
        self._runs += 1
        folder = f"reports/{self._runs}"
        return self.cli(command, "suites", *words, "-o", folder, folder=folder, **env)

    def record(self, *words, **env):
        return self.run(*words, command="record", **env)

    def written(self):
        """The text of every cassette and result file."""
        files = [*self.root.glob("cassettes/**/*.*"), *self.root.glob("reports/**/*.*")]
        return "".join(file.read_text("utf-8") for file in files)

    def cassettes(self):
        return {path: path.read_bytes() for path in sorted(self.root.glob("cassettes/**/*.json"))}
