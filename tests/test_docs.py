"""Every example in the manual runs, page by page, in a copy of docs/examples."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from poisonbound.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
FAILURE = re.compile(r"Gate failed\b|\d+ problems? found")
OPTION = re.compile(r"--[a-z][a-z-]*[a-z]")
SUBCOMMANDS = {
    "estimate": ["mean", "median", "counts", "regression"],
    "rules": ["check", "audit", "harden"],
    "decoys": ["plan", "mix", "design"],
}
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def is_shown(shown, printed, searched=range(0)):
    """The same words and numbers. Only those at the `searched` places may be off by a twentieth."""
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    return all(
        value(ours)
        == pytest.approx(value(theirs), rel=0.05 if theirs.start() in searched else 1e-12, abs=0)
        for ours, theirs in zip(NUMBER.finditer(shown), NUMBER.finditer(printed), strict=True)
    )


def value(number):
    return float(number[0].replace(",", ""))


def with_searched_places(printed):
    """Each line, and where a table's attack column lies in it. Searches differ by processor."""
    places = range(0)
    for line in printed.splitlines():
        if header := re.search(r"(?<=\S) {2,}attack(?= {2}|$)", line):
            places = range(*header.span())
        elif not re.search(r"\S {2}", line):
            places = range(0)
        yield line, places


@pytest.mark.parametrize(
    ("row", "matches"),
    [
        ("grow 877 2,522", True),
        ("grow 877 2,500", True),
        ("grow 878 2,522", False),
        ("grow 877 3,000", False),
    ],
)
def test_an_attacks_length_may_differ_a_little_and_a_floor_not_at_all(row, matches):
    table = "  policy  floor  attack\n  grow      877   2,522"
    assert any(is_shown(row, *each) for each in with_searched_places(table)) == matches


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
        assert status == any(map(FAILURE.match, shown)), f"{line}\n{printed}"
        lines = with_searched_places(printed)
        for expected in (each for each in shown if each.strip() not in ("", "...")):
            assert any(is_shown(expected, *each) for each in lines), f"{expected}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_as_shown(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True))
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
    helps = [command(name, *part.split(), "--help").out for part in SUBCOMMANDS.get(name, [""])]
    options = set(OPTION.findall(" ".join(helps))) - {"--help", "--version"}
    assert options
    assert not options - set(OPTION.findall(manual))


def test_the_ci_recipe_passes_on_the_tutorials_metric(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tutorial, recipe = ((ROOT / "docs" / x).read_text("utf-8") for x in ("tutorial.md", "ci.md"))
    exec(BLOCK.search(tutorial)[2], {})
    workflow = YAML().load(re.search(r"```yaml\n(.*?)```", recipe, re.DOTALL)[1])
    *_, gate, upload = workflow["jobs"]["audit"]["steps"]
    assert command(*shlex.split(gate["run"])[1:]).out.startswith("Gate passed.")
    assert Path(upload["with"]["path"]).is_file()


def test_every_source_file_that_the_manual_names_exists():
    folders = "src", "tests", "benchmarks"
    files = [x.as_posix() for folder in folders for x in (ROOT / folder).rglob("*.py")]
    manual = " ".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
    named = set(re.findall(r"`([\w/]+\.py)`", manual))
    assert named
    assert not {name for name in named if not any(x.endswith(f"/{name}") for x in files)}
