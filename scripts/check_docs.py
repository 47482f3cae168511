#!/usr/bin/env python3
"""Runs the commands of each `console` block in the README and the manual, and checks their output."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def problem_in(command: str, shown: list[str], folder: Path) -> str | None:
    """The lines shown must come in the same order; "..." stands for any others."""
    result = subprocess.run(
        ["bash", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    status = 1 if any(line.startswith("check failed") for line in shown) else 0
    if result.returncode != status:
        return f"ended with status {result.returncode}:\n{result.stdout}"
    printed = (line.rstrip() for line in result.stdout.splitlines())
    for line in shown:
        if line.strip() not in ("", "...") and line not in printed:
            return f"does not print {line!r}:\n{result.stdout}"
    return None


def main() -> int:
    failures = commands = 0
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for part in ("build", "examples", "traces", "measurements", "tests"):
                (folder / part).symlink_to(ROOT / part)
            for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
                for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
                    command, *shown = entry.splitlines()
                    commands += 1
                    if problem := problem_in(command, shown, folder):
                        failures += 1
                        print(f"{page.name}: `{command}` {problem}")
    print(f"{commands - failures} of {commands} commands work as shown")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
