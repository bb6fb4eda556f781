"""``rules audit --prometheus`` against a mock: logins, secrets, and each way to fail."""

import gzip
import json
import logging
import shutil
import socket
import ssl
import subprocess
import traceback
from base64 import b64encode
from pathlib import Path

import pytest

from poisonbound import InputError, rules
from poisonbound.families.rules.server import client, pages
from tests.rules.histories import DOUBLED, FIRST, reply
from tests.rules.mock_server import HISTORY, Answer, failure, serving, success

SECRET = "hunter2/s3cret"
IN_URL = "hunter2%2Fs3cret"
BASIC = b64encode(f"me:{SECRET}".encode()).decode()
END = FIRST + 7200
CPU = {"__name__": "cpu"}
pytestmark = pytest.mark.usefixtures("direct")


@pytest.fixture
def mock():
    with serving() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(client.time, "sleep", (seconds := []).append)
    return seconds


@pytest.fixture
def audit(command, mock, tmp_path, monkeypatch):
    """Run the command. It never shows the secret, and writes nothing if it refuses."""
    monkeypatch.chdir(tmp_path)

    def call(*options, url=None, rule=("--expr", DOUBLED)):
        asked = ("--prometheus", url or mock.url, "--end", END, "--starts", 1, *rule)
        outcome = command("rules", "audit", *asked, "--export-attack", "attack.csv", *options)
        assert not any(part in outcome.out + outcome.err for part in ("hunter2", "s3cret", BASIC))
        assert outcome.status != 2 or not (outcome.out or Path("attack.csv").exists())
        return outcome

    return call


def refusal(outcome):
    assert outcome.status == 2
    return outcome.err


def matrix(*result):
    return success({"resultType": "matrix", "result": result})


@pytest.mark.parametrize(
    ("options", "file", "variables", "sent"),
    [
        ("--token-file f", f"{SECRET}\n", {"TOKEN": "unused"}, f"Bearer {SECRET}"),
        ("", "", {"TOKEN": SECRET}, f"Bearer {SECRET}"),
        ("--user me --password-file f", f"{SECRET}\r\n", {}, f"Basic {BASIC}"),
        ("--user me", "", {"PASSWORD": SECRET}, f"Basic {BASIC}"),
        ("in the URL", "", {}, f"Basic {BASIC}"),
        (f"--header Authorization:{SECRET}", "", {}, SECRET),
        ("--header-file f", f"A: b\n\nAuthorization: Key {SECRET}\n", {}, f"Key {SECRET}"),
        ("", "", {"HEADERS": f"Authorization: {SECRET}"}, SECRET),
    ],
)
def test_each_login_is_sent_and_never_shown(
    audit, mock, monkeypatch, caplog, options, file, variables, sent
):
    caplog.set_level(logging.INFO)
    Path("f").write_text(file)
    for name, value in variables.items():
        monkeypatch.setenv(f"POISONBOUND_{name}", value)
    url = mock.url.replace("//", f"//me:{IN_URL}@") if options == "in the URL" else None
    options = [] if url else options.split()
    echo = f"you sent {sent}, that is {SECRET} or {IN_URL}"
    for answer in (Answer(failure(echo), 422), Answer(reply((CPU, 20), warnings=[echo]))):
        mock.answers["query"] = [answer]
        assert "you sent ***, that is *** or ***" in refusal(audit(*options, url=url))
    mock.answers["query"] = [Answer(reply((CPU, 20), infos=[echo]))]
    assert "you sent ***" in audit(*options, "--json", url=url).json["notes"][0]
    assert {headers["Authorization"] for _, headers in mock.requests} == {sent}
    assert mock.url in caplog.text
    assert "hunter2" not in caplog.text


def test_no_secret_is_in_a_report_or_a_traceback(mock):
    loaded = {"type": "alerting", "name": "Odd", "query": DOUBLED, "duration": 0}
    groups = [{"name": "g", "interval": 60, "rules": [loaded]}]
    mock.answers["rules"] = [Answer(success({"groups": groups}))]
    asked = {"prometheus": mock.url.replace("//", f"//me:{IN_URL}@"), "end": END, "starts": 1}
    found = rules.audit(**asked)
    assert found.groups[0].rules[0].file == f"{mock.url}/api/v1/rules"
    assert "hunter2" not in found.to_html() + json.dumps(found.to_dict())
    mock.answers["query"] = [Answer(SECRET, headers={"Content-Length": 999})]
    with pytest.raises(InputError, match="broke off") as caught:
        rules.audit(**asked)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(SECRET, 401), "refused the login (HTTP 401 Unauthorized)"),
        (Answer(SECRET, 403), "refused the login (HTTP 403 Forbidden)"),
        (Answer(failure("no such shard"), 500), "Internal Server Error): no such shard"),
        (Answer(failure("in a 200")), "in a 200"),
        (Answer(f"<html>{SECRET}", 502), "no reply of Prometheus (HTTP 502 Bad Gateway)"),
        (Answer("<html>Sign in"), "no reply of Prometheus (HTTP 200 OK)"),
        (Answer(HISTORY[:-20]), "no reply of Prometheus"),
        (Answer("[" * 100_000), "no reply of Prometheus"),
        (Answer(headers={"Content-Length": 10**6}), "broke off"),
        (Answer(headers={"Content-Encoding": "gzip"}), "broke off"),
        (Answer(headers={"Content-Encoding": "gzip, gzip"}), "otherwise than with gzip"),
        (Answer(matrix()), "has no samples of 'cpu'"),
        (Answer(reply((CPU, 20), warnings=["a store is down"])), "partial reply"),
        (Answer(reply((CPU, 20), isPartial=True)), "partial reply"),
        (Answer(status=206), "partial reply"),
        (Answer(reply((CPU, 20), (CPU, 21))), "twice"),
        (Answer(matrix({"metric": CPU, "histograms": [[FIRST, {}]]})), "native histograms"),
        (Answer(matrix({"metric": CPU, "values": [[FIRST, SECRET]]})), "not in Prometheus's"),
        (Answer(matrix({"metric": CPU, "values": [[None, "1"]]})), "not in Prometheus's"),
        (Answer(matrix({"metric": {"a": 1}, "values": []})), "not in Prometheus's"),
        (Answer(success({"resultType": "vector", "result": []})), "not in Prometheus's"),
        (Answer(success(None)), "not in Prometheus's"),
    ],
)
def test_a_bad_reply_is_refused_with_its_cause(audit, mock, answer, cause):
    mock.answers["query"] = [answer]
    assert cause in refusal(audit())


def test_a_later_page_that_is_partial_spoils_all(audit, mock):
    mock.answers["query"] = [Answer(), Answer(reply(warnings=["a store is down"]))]
    assert "a store is down" in refusal(audit())


def test_an_unreachable_server(audit):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        said = refusal(audit(url=f"http://me:{IN_URL}@{place}"))
    assert f"cannot read http://{place}/api/v1/" in said
    assert "refused" in said


@pytest.mark.parametrize("pause", [0.02, 1])
def test_a_slow_reply_times_out_even_if_it_trickles(audit, mock, pause):
    mock.answers["query"] = [Answer(pause=pause)]
    assert "within 0.3 s; try a longer --timeout" in refusal(audit("--timeout", "0.3s"))


def test_a_busy_server_is_tried_again_a_few_times(audit, mock, pauses):
    busy = [Answer("", 429, {"Retry-After": wait}) for wait in ("7", "86400", "soon")]
    mock.answers["query"] = [*busy, Answer()]
    assert audit().status == 0
    assert pauses == [7, 30, 4]
    Path("attack.csv").unlink()
    mock.answers["query"], mock.requests = [Answer(failure("query timed out"), 503)], []
    assert "4 times in a row): query timed out" in refusal(audit())
    assert [endpoint for endpoint, _ in mock.requests].count("query") == 4


def test_a_redirect_is_not_followed(audit, mock):
    with serving() as other:
        to = f"{other.url}/api/v1/query".replace("//", f"//me:{IN_URL}@") + f"?key={IN_URL}"
        mock.answers["query"] = [Answer("", 307, {"Location": to})]
        assert f"redirects to {other.url}/api/v1/query." in refusal(audit("--header", "Key: abc"))
    assert not other.requests


def test_the_limits_on_size(audit, mock, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 10_000)
    packed = Answer(
        gzip.compress(HISTORY.encode() + b" " * 10**6), 200, {"Content-Encoding": "gzip"}
    )
    mock.answers["query"] = [packed]
    assert "past the limit of 10,000 bytes" in refusal(audit())
    assert len(mock.requests) < 20
    with monkeypatch.context() as fewer:
        fewer.setattr(pages, "MAX_SAMPLES", 100)
        mock.answers["query"] = [Answer()]
        assert "100 samples in all" in refusal(audit())
    mock.answers["query"] = [packed, Answer()]
    assert audit().status == 0


def test_a_private_certificate_authority(audit, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on the PATH")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem "
    make += "-out ca.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    with serving(tls) as server:
        assert "give --ca-file" in refusal(audit(url=server.url))
        assert "cannot read certificates" in refusal(audit("--ca-file", "key.pem", url=server.url))
        assert not server.requests
        assert audit("--ca-file", "ca.pem", url=server.url).status == 0


@pytest.mark.parametrize(
    ("build", "version", "is_guess"),
    [
        ({"version": "2.53.1"}, 2, False),
        ({"version": "2.17.0", "application": "Grafana Mimir"}, 3, True),
        ({"version": "0.39.2"}, 3, True),
    ],
)
def test_only_a_version_of_prometheus_itself_is_taken(audit, mock, build, version, is_guess):
    mock.answers["status/buildinfo"] = [Answer(success(build))]
    found = audit("--json").json
    assert found["prometheus_version"] == version
    assert any("names no version" in note for note in found["notes"]) == is_guess


def test_a_part_of_the_rules_is_refused(audit, mock):
    mock.answers["rules"] = [Answer(success({"groups": [], "groupNextToken": "more"}))]
    assert "only a part of the rules" in refusal(audit(rule=()))


@pytest.mark.parametrize(
    "rule", [{"query": 5}, {"query": None}, {"name": ["a"]}, {"duration": "x"}, {"labels": [1]}]
)
def test_damaged_rules_are_refused(audit, mock, rule):
    rule = {"type": "alerting", "name": "Odd", "query": DOUBLED, "duration": 0} | rule
    group = {"name": "g", "interval": 60, "rules": [rule]}
    mock.answers["rules"] = [Answer(success({"groups": [group]}))]
    assert f"{mock.url}/api/v1/rules" in refusal(audit(rule=()))


def test_the_global_query_offset_reaches_the_groups(mock):
    config = "global:\n  rule_query_offset: 2m\nscrape_configs:\n  evaluation_interval: 5s\n"
    mock.answers["status/config"] = [Answer(success({"yaml": config}))]
    [group] = rules.audit(expr=DOUBLED, prometheus=mock.url, end=END, starts=1).groups
    assert (group.query_offset, group.interval) == (120_000, 60_000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--prometheus", "PLACE"), "must be a URL"),
        (("--prometheus", f"http://me:{SECRET}@PLACE"), "percent-encoded"),
        (("--prometheus", f"http://PLACE/{SECRET}@x"), "percent-encoded"),
        (("--prometheus", f"http://PLACE?key={SECRET}"), "with no ? or #"),
        ((f"--promethus=http://me:{IN_URL}@PLACE",), "nknown option"),
        (("--header", SECRET), "'Name: value'"),
        (("--header", f"A: {SECRET}\r\nB: c"), "'Name: value'"),
        (("--header", f"A: {SECRET}é"), "in ASCII"),
        (("--token-file", SECRET), "cannot read the file of --token-file"),
        (("--token-file", "words"), "one word"),
        (("--token-file", "empty"), "must hold from 1"),
        (("--token-file", "f", "--user", "me", "--password-file", "f"), "more than one login"),
        (("--token-file", "f", "--report", "f"), "would overwrite the input"),
        (("--user", f"me:{SECRET}"), "cannot hold a colon"),
        (("--user", "me"), "needs a password"),
        (("--password-file", "f"), "needs --user"),
        (("--data", "f"), "not both"),
        (("--series", "cpu"), "goes with --data"),
        (("--end", "yesterday"), "must be a time"),
        (("--end", END * 1000), "must be a time"),
    ],
)
def test_bad_options_are_refused_before_any_request(audit, mock, options, cause):
    for name, text in {"f": SECRET, "words": f"Bearer {SECRET}", "empty": "\n"}.items():
        Path(name).write_text(text)
    place = mock.url.removeprefix("http://")
    assert cause in refusal(audit(*(str(each).replace("PLACE", place) for each in options)))
    assert not mock.requests


def test_a_url_in_place_of_the_rules_loses_its_password(command, mock):
    outcome = command("rules", "audit", mock.url.replace("//", f"//me:{IN_URL}@"))
    assert "***@127.0.0.1" in refusal(outcome)
    assert "--end goes with --prometheus" in refusal(command("rules", "audit", "--end", END))
