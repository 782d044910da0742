"""A smoke test of the report in Firefox, which is driven through its own Marionette protocol."""

import json
import shutil
import socket
import subprocess
import time

import pytest
from reporting.html_samples import DETAILED, MIXED, run_of

from agentbench.reporting.html import spool, write_report

PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


class Marionette:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._read()

    def _read(self):
        size = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(size)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._read()
        assert not error, error
        return answer.get("value")

    def text(self, selector):
        """Waits for an element, and gives its text."""
        [element] = self.send("FindElement", using="css selector", value=selector).values()
        return self.send("GetElementText", id=element)


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=200) as connection:
                browser = Marionette(connection)
                browser.send("NewSession", timeouts={"implicit": 60_000})
                yield browser
        finally:
            process.terminate()


def test_a_packed_report_opens_is_searched_and_shows_a_case(firefox, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "PLAIN_BYTES", 0)
    results, path = [*MIXED, DETAILED], tmp_path / "report.html"
    write_report(path, results, run_of(results))
    firefox.send("Navigate", url=f"{path.as_uri()}#q=price: 30.0")
    assert firefox.text("h1") == "2 of 6 cases failed, 1 could not be judged"
    assert firefox.text(".snippet mark") == "price: 30.0"
    firefox.send("Navigate", url=f"{path.as_uri()}#in=greeter&case=detailed")
    assert firefox.text(".problems .got") == '"4" (text)'
    assert firefox.text(".bubble strong") == "table"
    assert '"2027": 1.0' in firefox.text(".json")
