import pytest

from agentbench.templates import TemplateError, render, render_text

ROW = {"n": "4", "order": {"items": [1, 2], "keys": None}, "evil": "{{ 7 * 7 }}", "ok": True}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{ n }}", "4"),
        ("{{ n | int }}", 4),
        ("{{ '4.0' | int }}", 4),
        ("{{ n | int }} ", "4 "),
        ("{{ n }}{{ n }}", "44"),
        ("{{ order.items }}", [1, 2]),
        ("{{ order.keys }}", None),
        ("it is {{ ok }}: {{ order.items }}", "it is true: [1, 2]"),
        ("{{ evil }}", "{{ 7 * 7 }}"),
        ("{{ {'a': {'b': '}}'}} }}", {"a": {"b": "}}"}}),
        ("{{ '{{' }} n }}", "{{ n }}"),
        ("{% raw %} {# and #} {{ n }}\n", "{% raw %} {# and #} 4\n"),
        ("{{ absent | default(1) }}", 1),
        ("{{ order.items | map('string') }}", ["1", "2"]),
    ],
)
def test_rendering(source, value):
    assert repr(render(source, ROW)) == repr(value)


@pytest.mark.parametrize(
    "source",
    [
        "{{ nn }}",
        "{{ [nn] }}",
        "{{ order.nn }}",
        "{{ nn | int }}",
        "{{ 'four' | int }}",
        "{{ '' | int }}",
        "{{ '4.5' | int }}",
        "{{ '1,5' | float }}",
        "{{ n.__class__ }}",
        "{{ order.items.append(3) }}",
        "{{ order.values }}",
        "{{ 'x' * 10**10 }}",
        "{{ 9 ** 9999999 }}",
        "{{ n",
        "{{ n | }}",
    ],
)
def test_what_cannot_be_filled_in_is_an_error_and_no_guess(source):
    with pytest.raises(TemplateError):
        render_text(source, ROW)


def test_an_error_knows_its_path_and_the_nearest_name():
    with pytest.raises(TemplateError) as caught:
        render({"a": ["", "{{ ordr }}"]}, ROW)
    assert (caught.value.path, caught.value.hint) == (("a", 1), "Did you mean `order`?")
