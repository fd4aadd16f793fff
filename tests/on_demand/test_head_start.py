"""The compiler starts on the likeliest build while it still describes a program."""

import threading

import pytest

from clcbuild.on_demand.answers import Answers
from clcbuild.project.registry import Registry
from clcbuild.workers import Workers
from support.projects import PTX

CPU = "cpu:x86-64"


class Recording(Workers):
    def __init__(self):
        super().__init__(3)
        self.optimised, self.has_started = [], threading.Event()

    def run(self, function, target, *arguments):
        if function.__name__ == "optimise":
            self.optimised.append(target.name)
            self.has_started.set()
        return super().run(function, target, *arguments)

    def close(self):
        pass


@pytest.fixture
def workers(monkeypatch, own_cache):
    monkeypatch.setenv("CLCBUILD_JOBS", "2")
    yield (recording := Recording())
    Workers.close(recording)


def recipe(number):
    text = f"kernel void k(global int *p) {{ *p = {number}; }}"
    return {
        "name": "a",
        "program": "a",
        "table": {},
        "text": text,
        "label": "a.cl",
        "root": "/",
        "files": {},
        "package": "",
    }


def test_the_build_takes_over_the_job_and_a_user_who_launches_elsewhere_gets_no_more(workers):
    answers = Answers(workers, Registry)
    for number, launched_on in enumerate([CPU, PTX, PTX]):
        workers.has_started.clear()
        answers.describe(recipe(number), {}, CPU, False, None)
        assert number == 2 or workers.has_started.wait(60)
        answers.build(recipe(number), {}, [launched_on], "")
    assert workers.optimised == ["cpu", "cpu", "nvptx", "nvptx"]
