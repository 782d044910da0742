"""Other people's keys are found by their shapes."""

import pytest

from agentbench.redaction.shapes import keys_in

KEY = "sk-" + "Ab3dEf6hIj9lMn2pQr5tUv8x"


@pytest.mark.parametrize("before", ["", "my key\n", "my key\\n", "Bearer%20", "key=", "a risk-free-"])
def test_a_key_is_found_whatever_stands_before_it(before):
    assert keys_in(f"{before}{KEY} and so on") == [KEY]


@pytest.mark.parametrize(
    "key",
    ["sk-" + "lf-1a2b3c4d-5e6f-7a8b-9c0d-1e2f3a4b5c6d", "ghp_" + KEY[3:], "hf_" + KEY[3:], "ASIA" + "A1" * 8],
)
def test_the_shapes_of_several_providers_are_known(key):
    assert keys_in(f'token = "{key}"') == [key]


@pytest.mark.parametrize("key", ["AIza" + "SyBq-xWvTr_mKpLz" * 2 + "aB7", "glpat-" + "xWvTrq-mKp" * 2])
def test_a_key_with_many_dashes_and_few_digits_is_found(key):
    assert keys_in(f'token = "{key}"') == [key]


@pytest.mark.parametrize(
    "name", [f"ta{KEY}", "sk-learn-tutorial-part-2-intro", "hf_meta_llama_3_8b_instruct"]
)
def test_a_name_is_no_key(name):
    assert keys_in(name) == []
