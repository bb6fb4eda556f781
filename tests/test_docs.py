"""Every example in the manual runs, page by page, in an empty folder."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from poisonbound.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def is_shown(shown, printed):
    """The same words, and numbers within a twentieth: searches differ between processors."""

    def parts(line):
        numbers = [float(number.replace(",", "")) for number in NUMBER.findall(line)]
        return NUMBER.sub("#", line).split(), numbers

    (words, numbers), (printed_words, printed_numbers) = parts(shown), parts(printed)
    return words == printed_words and numbers == pytest.approx(printed_numbers, rel=0.05)


def run_session(session, command):
    for step in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, *shown = step.splitlines()
        if line.startswith("poisonbound ") and not set(line) & set("|<>"):
            outcome = command(*shlex.split(line)[1:])
            status, printed = outcome.status, outcome.out + outcome.err
        else:
            path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
            done = subprocess.run(
                line, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
            )
            status, printed = done.returncode, done.stdout + done.stderr
        assert status == ("Gate failed" in shown), f"{line}\n{printed}"
        lines = iter(printed.splitlines())
        for expected in (each for each in shown if each.strip() not in ("", "...")):
            assert any(is_shown(expected, each) for each in lines), f"{expected}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_as_shown(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, source in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(source, str(page), "exec"), names)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(source, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            names = examples.globs
        else:
            run_session(source, command)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_names_every_option(name, command):
    manual = " ".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    options = set(re.findall(r"--[a-z][a-z-]+[a-z]", command(name, "--help").out))
    assert not {option for option in options - {"--help", "--version"} if option not in manual}
