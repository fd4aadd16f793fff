"""The process that compiles for a user's starts in odd surroundings, and leaves nothing behind."""

import os
import signal
import subprocess
import sys

import pytest

from support.projects import FILL, python, write

#: It keeps a pipe open until its process ends.
STALLING = "import os, time\ndef text():\n  os.open({!r}, os.O_WRONLY)\n  time.sleep(120)"


def test_it_starts_whatever_python_prints_and_wherever_the_user_is(tmp_path, own_cache):
    noise = "import sys\nif sys.flags.safe_path:\n  for to in (sys.stdout, sys.stderr): print('.' * 99999, file=to)"
    script = f"""if True:
        import os, signal, clcbuild
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.rmdir(os.getcwd())
        try:
            clcbuild.compile({FILL!r})
        except clcbuild.BuildError as error:
            print(error)"""
    site = write(tmp_path / "site", {"sitecustomize.py": noise})
    (tmp_path / "gone").mkdir()
    said = python("-c", script, cwd=tmp_path / "gone", env={"PYTHONPATH": str(site)})
    assert "use of undeclared identifier 'VALUE'" in said


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_ends_with_its_user_and_removes_its_files(tmp_path, own_cache, ending):
    os.mkfifo(pipe := tmp_path / "pipe")
    (temporary := tmp_path / "temporary").mkdir()
    script = f"""if True:
        import signal, clcbuild
        signal.signal(signal.SIGINT, signal.default_int_handler)
        clcbuild.compile("", generator="stall:text", files={{"stall.py": {STALLING.format(str(pipe))!r}}})"""
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as user, open(pipe) as stalled:
        assert os.listdir(temporary)
        user.send_signal(ending)
        subprocess.run(["cat"], stdin=stalled, timeout=30, check=True)
    assert os.listdir(temporary) == []
