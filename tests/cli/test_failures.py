"""A crash, a signal or a broken stream never passes for a gate's answer, and leaves no mess."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from poisonbound.cli import output
from poisonbound.cli.main import run
from poisonbound.cli.stopping import Stopping
from poisonbound.core.errors import InputError
from poisonbound.files.writing import replacing

PLAN = ["decoys", "plan", "--cells", "2", "--epsilon", "1", "--mode", "replace"]
MODEL = Path(__file__).parents[1] / "files" / "models" / "format-1-default.npz"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a shell")


def blamed_on_the_file(cause):
    error = InputError("the file is damaged")
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ZeroDivisionError("\x1b[2J"), "internal failure"),
        (pl.exceptions.PanicException("panic"), "internal failure"),
        (SystemExit(0), "internal failure"),
        (SystemExit(1), "internal failure"),
        (MemoryError(), "out of memory"),
        (blamed_on_the_file(MemoryError()), "out of memory"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), "out of memory"),
        (OSError(errno.ENOSPC, "No space left on device"), "out of disk space"),
    ],
)
def test_a_failure_that_is_not_the_inputs_exits_3(error, message, monkeypatch, capsys):
    def fail(*_):
        raise error

    monkeypatch.setattr("poisonbound.blind.plan_release", fail)
    assert run(PLAN) == 3
    out, err = capsys.readouterr()
    assert (out, "\x1b" in err) == ("", False)
    assert message in err.splitlines()[-1]
    assert ("Traceback" in err) == (message == "internal failure")


def program(body):
    """The real entry point, around a command with this body."""
    return f"""
import os, sys, time
from poisonbound.auditing.workers import Workers
from poisonbound.cli import main
from poisonbound.cli.output import show, warn
from poisonbound.files.writing import replacing

def command(*_, **__):
{body}

main._application = lambda _: command
main.main()
"""


NOISY = """
    warn("a note")
    print("a library's remark", file=sys.stderr)
    def work(number):
        print("a detector's remark", flush=True)
        return number * 2
    show([str(sorted(Workers(2).map(work, [1, 2])))])
    return 1
"""


@posix
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "<&- 2>&-"])
def test_a_useless_standard_error_changes_nothing(redirection):
    if "full" in redirection and not Path("/dev/full").exists():
        pytest.skip("no full device")
    line = ["sh", "-c", f'"$0" -c "$1" {redirection}', sys.executable, program(NOISY)]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "[(1, 2), (2, 4)]\n")


BUSY = """
    def work(number):
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(600)
    with replacing("report.html") as file:
        file.write(b"half")
        list(Workers(2).map(work, [1, 2]))
"""


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_workers_and_removes_partial_files(name, tmp_path):
    number = getattr(signal, name)
    if signal.getsignal(number) is signal.SIG_IGN:
        pytest.skip("the signal is ignored here, as under nohup")
    (tmp_path / "report.html").write_text("old")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program(BUSY)], cwd=tmp_path, **pipes) as process:
        workers = [int(process.stdout.readline()) for _ in range(2)]
        assert len(list(tmp_path.iterdir())) == 2
        process.send_signal(number)
        _, err = process.communicate(timeout=120)
    assert (process.returncode, err) == (128 + number, b"")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


def test_a_closed_pipe_on_windows_is_no_failed_write(monkeypatch):
    class Closed:
        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

        buffer = property(lambda self: self)
        fileno = int

    with monkeypatch.context() as patch:
        patch.setattr(output, "_discard", lambda _: None)
        patch.setattr(sys, "stdout", Closed())
        patch.setattr(sys, "platform", "linux")
        with pytest.raises(InputError, match="cannot write the answer"):
            output.show(["answer"])
        patch.setattr(sys, "platform", "win32")
        output.show(["answer"])
        stopping = Stopping()
        stopping.write(b"answer")
    assert stopping.asked


@pytest.mark.parametrize("option", ["--report", "--export-attack"])
def test_an_audits_outputs_never_replace_a_model(option, command, tmp_path):
    model, link, table = tmp_path / "model", tmp_path / "link.html", tmp_path / "cpu.csv"
    shutil.copy(MODEL, model)
    link.symlink_to(model)
    pl.DataFrame({"cpu": [20 + row * 7 % 5 for row in range(50)]}).write_csv(table)
    found = command(
        "audit", table, "--target", 24.5, "--quick", "--policy", "average-out", option, link
    )
    assert (found.status, model.read_bytes()) == (2, MODEL.read_bytes())
    assert "is a poisonbound model" in found.err
    assert len(list(tmp_path.iterdir())) == 3


def test_a_model_may_replace_a_model(tmp_path):
    other = MODEL.with_name("format-1-window.npz").read_bytes()
    shutil.copy(MODEL, tmp_path / "model")
    with replacing(tmp_path / "model") as file:
        file.write(other)
    assert (tmp_path / "model").read_bytes() == other


@posix
def test_help_whose_reader_has_left_is_no_crash():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "poisonbound", "audit", "--help"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
