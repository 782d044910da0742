"""An argument that the tool got in another form is unchanged. One that has another value is changed."""

import pytest
from support.checks import call

from agentbench.checks.changed_arguments import arguments_as_run

CONVERTED = [
    ("./a//b.txt", "a/b.txt"),
    ("PT60M", "PT1H"),
    (60, "PT1M"),
    ("04.50", "4.50"),
    (4.5, "4.5"),
    ("500", 500),
    ("yes", True),
    ("hunter2", "**********"),
    ("1" * 32, "11111111-1111-1111-1111-111111111111"),
    ("2027-01-02 21:30", "2027-01-02T21:30:00"),
    ("21:30", "21:30:00"),
    ("https://example.com:443", "https://example.com/"),
    ("ada@Example.com", "ada@example.com"),
]
CHANGED = [("2027-01-02", "2030-01-02"), ("21:30 sharp", "never"), ("5", 500), (4.5, "450"), (5, 500)]


@pytest.mark.parametrize(("sent", "received"), CONVERTED + CHANGED)
def test_only_another_value_is_a_change(sent, received):
    found = arguments_as_run(call("pay", {"x": sent}, received={"x": received}))
    assert found == {"x": received if (sent, received) in CHANGED else sent}
