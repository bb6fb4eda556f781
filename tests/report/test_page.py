"""The HTML report, as a browser sees it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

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
    assert page.tags.count("svg") >= 3
    assert page.tags.index("h1") < page.tags.index("svg")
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
    assert "An attacker gets a bad record accepted" in page.text
    assert "<img src=x onerror=alert(1)>" in page.text
