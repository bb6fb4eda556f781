"""The HTML report, as a browser sees it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

from poisonbound import audit

COLUMN = "$\\frac$</text><script>alert(1)</script>"
LABEL = "<img src=x onerror=alert(1)>\x1b[2J"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def options(tmp_path):
    values = np.append(np.random.default_rng(0).normal(size=200), 9)
    table = {"at": 1.7e9 + 60 * np.arange(201), COLUMN: values, "label": ["normal"] * 200 + [LABEL]}
    pl.DataFrame(table).write_csv(tmp_path / "traffic.csv")
    return ["audit", tmp_path / "traffic.csv", "--label", "label", "--window", 50]


def check(page):
    assert page.tags.index("h1") < page.tags.index("table")
    assert not {"script", "img", "link", "iframe"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert COLUMN in page.text


@pytest.mark.parametrize(
    "more",
    [
        ["--time", "at", "--sigmas", 3],
        ["--time", "at", "--drift-budget", 0.1, "--min-points", 5],
        ["--time", "at", "--radius-rule", "quantile", "--learns", "all", "--rounds", 3],
        ["--number", "at", "--quick"],
        ["--ignore", "at", "--target", 0],
        ["--ignore", "at", "--target", 1e90, "--policy", "grow"],
        ["--ignore", "at", "--geometry", "rbf", "--policy", "average-out"],
    ],
    ids=str,
)
def test_the_page_stands_alone_and_keeps_users_text_as_text(command, options, tmp_path, more):
    outcome = command(*options, *more, "--report", tmp_path / "report.html")
    assert outcome.status == 0, outcome.err
    markup = (tmp_path / "report.html").read_text(encoding="utf-8")
    check(Page(markup))
    assert "\x1b" not in markup + outcome.out + outcome.err


def test_the_drawn_attack_is_the_one_in_the_headline_and_the_advice_comes_first():
    values = np.random.default_rng(0).normal(size=(600, 1))
    values[200:260] *= 2
    found = audit(values, [[12.0]], policy="oldest-out", window=60, sigmas=3, learns="all")
    finding, text = found.headline, Page(found.to_html()).text
    assert finding.silent_cost.attack < finding.points_silent.attack
    assert f"by sending {finding.cost.attack} poisoned record" in text
    assert f"after {finding.silent_cost.attack} records, x1 = 12 is accepted" in text
    drawn = found.made_from.chart_data(finding)
    assert drawn.walk.sent[-1] == finding.cost.attack
    assert drawn.silent_walk.sent[-1] == finding.silent_cost.attack
    assert text.index("What to do") < text.index("Assumed detector") < text.index("The attack")


def test_no_chart_is_empty_or_flat():
    values = np.random.default_rng(0).normal(size=(300, 1))
    found = audit(values, [[12.0]], policy="average-out", window=60, drift_budget=0.1)
    assert "<svg" not in found.to_html()


def test_a_result_prints_its_summary_and_converts(tmp_path):
    table = pl.DataFrame(
        {"cpu": np.random.default_rng(0).normal(size=300), "host": ["a", "b"] * 150}
    )
    fleet = audit(table, [[12.0]], policy="grow", by="host")
    found = fleet.groups[fleet.weakest]
    assert str(found).startswith("An attacker can make the detector accept cpu = 12 by sending")
    assert "`drift_budget=" in str(found)
    assert "--" not in str(found)
    assert len(str(found.details())) > len(str(found))
    assert found.to_frame()["floor"].to_list() == [found.findings[0].cost.floor]
    assert fleet.to_frame()["group"].to_list() == list(fleet.groups)
    assert fleet.to_dict()["groups"][fleet.weakest] == found.to_dict()
    assert fleet.to_html(tmp_path / "a.html") == (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "&lt;svg" in fleet._repr_html_()


def test_a_terminal_gets_colour_and_a_pipe_does_not(command, options, monkeypatch):
    arguments = [*options, "--ignore", "at", "--policy", "grow", "--quick"]
    assert "\x1b" not in command(*arguments).out
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert command(*arguments).out.startswith("\x1b[1;31mAn attacker")


def test_the_page_is_the_same_each_time(command, options, tmp_path):
    for name in "ab":
        command(*options, "--time", "at", "--policy", "grow", "--report", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
def test_a_browser_shows_the_verdict_and_the_charts(command, options, tmp_path):
    report = tmp_path / "report.html"
    command(*options, "--time", "at", "--report", report)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    browser = [CHROMIUM, *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    shown = subprocess.run(
        [*browser, report.as_uri()], capture_output=True, check=True, timeout=300
    )
    page = Page(shown.stdout.decode())
    check(page)
    assert page.tags.count("svg") >= 3
    assert "An attacker can make the" in page.text
    assert "<img src=x onerror=alert(1)>" in page.text
