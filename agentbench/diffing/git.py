"""Reads the cassettes of a commit, with three git processes however many there are."""

import hashlib
import os
import subprocess
from io import BytesIO
from pathlib import Path

from agentbench.errors import UsageError


def files_at(ref: str, root: Path) -> dict[str, str]:
    """Map each path below `cassettes/` at this commit to the id of its content."""
    found = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if found.returncode == 1:
        hint = "Name one commit, branch or tag, not a range or a path. In a shallow clone, fetch it first."
        raise UsageError(f"git does not know `{ref}`", hint="Commit once first." if ref == "HEAD" else hint)
    if found.returncode:
        hint = "Run it in your project's repository, or start one with `git init` and commit `cassettes/`."
        raise UsageError(f"git finds no repository at {root}", detail=_said(found), hint=hint)
    listing = _output(_git(root, "ls-tree", "-r", "-z", found.stdout.decode().strip(), "--", "cassettes/"))
    entries = (os.fsdecode(entry).split("\t", 1) for entry in listing.split(b"\0") if entry)
    return {path: about.split()[2] for about, path in entries if about.startswith("100")}


def contents_of(ids: list[str], root: Path) -> dict[str, bytes]:
    stream = BytesIO(_output(_git(root, "cat-file", "--batch", given="".join(f"{id}\n" for id in ids))))
    contents = {}
    for id in ids:
        size = stream.readline().split()[-1]
        if not size.isdigit():
            raise UsageError(f"git lacks the object {id}", hint="Fetch it with `git fetch --refetch`.")
        contents[id] = stream.read(int(size) + 1)[:-1]
    return contents


def has_id(content: bytes, id: str) -> bool:
    """Say whether git would give this content that id."""
    name = "sha1" if len(id) == 40 else "sha256"
    return (
        hashlib.new(name, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() == id
    )


def _git(root: Path, *words: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *words], cwd=root, input=given.encode(), capture_output=True, check=False
        )
    except FileNotFoundError:
        raise UsageError("`diff` needs git", hint="Install it, and put it on your PATH.") from None


def _output(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise UsageError("git cannot read the cassettes", detail=_said(done))
    return done.stdout


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip()
