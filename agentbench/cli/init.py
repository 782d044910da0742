"""`agentbench init`."""

from argparse import Namespace
from pathlib import Path

from agentbench.files import shown, write_whole

_STARTER = Path(__file__).parent / "starter"
_FILES = ("suites/weather.yaml", "suites/weather.py", "agentbench.toml", "reports/.gitignore")


def main(args: Namespace) -> int:
    """Never changes a file that is there."""
    pyproject = args.folder / "pyproject.toml"
    has_settings = pyproject.is_file() and b"[tool.agentbench" in pyproject.read_bytes()
    for name in _FILES:
        path = args.folder / name
        if path.exists():
            print(f"kept     {shown(path)}")
        elif name != "agentbench.toml" or not has_settings:
            write_whole(path, "*\n" if path.name == ".gitignore" else (_STARTER / name).read_bytes())
            print(f"created  {shown(path)}")
    print(f"\nNext: agentbench run {shown(args.folder / 'suites')}/")
    return 0
