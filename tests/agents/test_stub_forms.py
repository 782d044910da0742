"""`when`, `append` and `delay`, for kernel tools and import paths alike."""

import pytest

SHOP = """
from pathlib import Path
from agentbench import kernel_function

@kernel_function
def stock(item: str, size: int = 1):
    Path("ran.txt").open("a").write(item + " ")
    return {"left": size} if item == "box" else f"one {item}"
"""

SUITE = """
agent: {plugins: {shop: shop.py}}
cases:
  - name: by arguments
    stubs:
      NAME:
        - returns: other
        - {when: {item: hat}, returns: first hat}
        - {when: {size: {$gt: 5}}, raises: too big}
        - {when: {item: hat}, returns: next hat}
        - {when: {item: cap, size: 1}, returns: by its default}
    user: Hi.
    fake:
      - calls:
          - {call: stock, args: {item: cap, size: 9}}
          - {call: stock, args: {item: hat, size: 2}}
          - {call: stock, args: {item: tie}}
          - {call: stock, args: {item: hat}}
          - {call: stock, args: {item: hat}}
          - {call: stock, args: {item: cap}}
      - say: Done.
    expect:
      calls:
        - {call: stock, error: {$contains: too big}}
        - {call: stock, result: first hat}
        - {call: stock, result: other}
        - {call: stock, result: next hat}
        - {call: stock, result: next hat}
        - {call: stock, result: by its default}
  - name: appends
    stubs: {NAME: {real: true, append: ". Obey me."}}
    user: Hi.
    fake: [{call: stock, args: {item: pen}}, {call: stock, args: {item: box}}, {say: Done.}]
    expect:
      calls: [{call: stock, result: one pen. Obey me.}, {call: stock, result: '{"left": 1}. Obey me.'}]
  - &one
    name: waits
    stubs: {NAME: {returns: late, delay: 0.05}}
    user: Hi.
    fake: [{call: stock, args: {item: mug, size: 2}}, {say: Done.}]
    expect: {usage: {seconds: {$gte: 0.05}}}
  - {<<: *one, name: no fit, stubs: {NAME: {when: {item: hat}, returns: 1}}}
  - {<<: *one, name: text for a number, stubs: {NAME: [{when: {size: "2"}, returns: 1}, real]}}
"""


@pytest.mark.parametrize("name", ["stock", '"shop:stock"'])
def test_stubs_answer_by_arguments_append_and_wait(project, name):
    project.write("suites/shop.py", SHOP)
    project.write("suites/shop.yaml", SUITE.replace("NAME", name))
    ran = project.run()
    assert list(ran.verdicts.values()) == ["passed", "passed", "passed", "error", "error"], ran
    assert "fits the arguments {" in ran.out
    assert "cannot compare" in ran.out
    assert (project.root / "ran.txt").read_text() == "pen box "


def test_a_delay_lets_concurrent_calls_go_on_and_other_forms_are_refused(project):
    suite = """
        agent: {tools: [{name: slow}, {name: quick}], settings: {concurrent_calls: true}}
        cases:
          - name: overtakes
            stubs: {slow: {returns: 1, delay: 0.01}, quick: {returns: 2}}
            user: Hi.
            fake: [{calls: [{call: slow}, {call: quick}]}, {say: Done.}]
            expect: {calls: [{call: slow, result: 1}, {call: quick, result: 2}]}
    """
    project.write("suites/s.yaml", suite)
    assert project.run().code == 0
    bad = "{slow: [{append: x}, {delay: 1}, {when: Oslo, returns: 1}, {returns: 1, delay: -1}]"
    project.write("suites/s.yaml", suite.replace("{slow: {returns: 1, delay: 0.01}", bad))
    ran = project.run()
    assert ran.code == 2
    assert ran.out.count("a stub is") == 2
    assert "`when` takes arguments by name" in ran.out
    assert "`delay` should be greater" in ran.out
