import json
import os
from types import SimpleNamespace

import pytest

from agentbench.installs import stale_copy_error

BUILT, INSTALLED = 2000, 3000


@pytest.mark.parametrize(
    ("source", "is_wheel", "edited", "is_stale"),
    [
        ("repo/evals", False, INSTALLED + 1, True),
        ("repo/app", False, INSTALLED + 1, True),
        ("repo", True, BUILT + 1, True),
        pytest.param("repo", False, INSTALLED - 1, False, id="the build rewrote the file"),
        pytest.param("repo", True, BUILT - 1, False, id="the wheel's build rewrote the file"),
        pytest.param("library", False, INSTALLED + 1, False, id="a library's checkout has moved on"),
        pytest.param("repo", True, None, False, id="the source is not there"),
    ],
)
def test_only_an_edit_of_the_project_outdates_its_copy(tmp_path, source, is_wheel, edited, is_stale):
    def write(name, text, time=INSTALLED):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        os.utime(file, (time, time))
        return file

    write("repo/.git/HEAD", "")
    wheel = write(f"{source}/dist/shop.whl", "", BUILT)
    origin = {"url": wheel.as_uri()} if is_wheel else {"url": (tmp_path / source).as_uri(), "dir_info": {}}
    for name, text in {"direct_url.json": json.dumps(origin), "RECORD": "shop.py,,", "INSTALLER": ""}.items():
        write(f"site-packages/shop-1.dist-info/{name}", text)
    module = SimpleNamespace(__file__=str(write("site-packages/shop.py", "VERSION = '1'")))
    if edited:
        write(f"{source}/shop.py", "VERSION = '0'", edited)
    assert bool(stale_copy_error([module], tmp_path / "repo/evals")) == is_stale
