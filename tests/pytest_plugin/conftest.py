import sys
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest


@dataclass
class Report:
    code: int
    out: str
    outcomes: dict  # by name: passed, failure, error or skipped
    texts: dict

    def __repr__(self):
        return f"exit {self.code}\n{self.out}"


@pytest.fixture
def run_pytest(project):
    """Runs the real pytest in the project, strictly, with the plugin as it is installed."""

    def run(*words, **env):
        report = project.root / "junit.xml"
        report.unlink(missing_ok=True)
        strictly = ["-W", "error", "--strict-markers", f"--junitxml={report}", "-p", "agentbench"]
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}  # for a quick start
        done = project.process([sys.executable, "-P", "-m", "pytest", *strictly, *words], env, timeout=90)
        outcomes, texts = {}, {}
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            found = [child for child in case if child.tag in ("failure", "error", "skipped")]
            outcomes[case.get("name")] = found[0].tag if found else "passed"
            texts[case.get("name")] = found[0].text if found else ""
        return Report(done.returncode, done.stdout + done.stderr, outcomes, texts)

    return run
