import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentbench import documents
from agentbench.importers.importing import import_files


class Project:
    """Imports into an empty folder, and runs what was written as a user would."""

    def __init__(self, root):
        self.root, self.out = root, root / "suites"

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), "utf-8")
        return path

    def imports(self, kind, *files, agent=None):
        return import_files(kind, list(files), self.out, agent)

    def suite(self, name):
        return documents.Reader().read(self.out / f"{name}.yaml").data

    def rewrite(self, name, change):
        """Replaces each case by those that `change` makes of it."""
        path = self.out / f"{name}.yaml"
        data = documents.load(path).data
        data["cases"] = [new for case in data["cases"] for new in change(case)]
        path.write_text(json.dumps(data, ensure_ascii=False), "utf-8")

    def run(self):
        """The results by case."""
        command = [Path(sys.executable).with_name("agentbench"), "run", "suites", "-o", "out"]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        lines = (self.root / "out/results.jsonl").read_bytes().splitlines()
        return {result["case"]: result for result in map(json.loads, lines)}

    def verdicts(self):
        return {case: result["verdict"] for case, result in self.run().items()}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def data():
    if not (folder := os.environ.get("AGENTBENCH_TEST_DATA")):
        pytest.skip("needs AGENTBENCH_TEST_DATA")
    return Path(folder)
