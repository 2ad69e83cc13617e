"""Reports each test that unittest, or a runner built on its results, runs."""

from __future__ import annotations

import os
import traceback
from unittest.case import TestCase
from unittest.result import TestResult

import alma_probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

report = alma_probe.Report("tests/unittest.ndjson")
# The result that the running test reports to. Any other belongs to a test of a test runner.
running: list[TestResult] = []
# Two projects of one repository may each have a `tests.test_api`.
FOLDER = os.path.relpath(os.getcwd(), alma_probe.REPO)
PREFIX = "" if FOLDER.startswith(".") else FOLDER + "::"


def id_of(test: Any) -> str:
    """A module that cannot be imported is reported as every runner reports a file that fails as a whole."""
    name: str = test.id()
    module = name.partition("unittest.loader._FailedTest.")[2]
    return PREFIX + (f"{module}::(file)" if module else name)


def before(name: str, listener: Callable[..., None]) -> None:
    original = getattr(TestResult, name)

    def method(result: TestResult, test: Any, *details: Any, **named: Any) -> Any:
        if alma_probe.current_test is None or (running and running[0] is result):
            listener(result, test, *details)
        return original(result, test, *details, **named)

    setattr(TestResult, name, method)


def start(result: TestResult, test: Any) -> None:
    running[:] = [result]
    report.add({"id": id_of(test), "status": "started"})
    alma_probe.enter(id_of(test))


def stop(result: TestResult, test: Any) -> None:
    running.clear()
    alma_probe.enter(None)


def ends_as(status: str) -> Callable[..., None]:
    def listener(result: TestResult, test: Any, *details: Any) -> None:
        error = details[-1] if details and status == "failed" else None
        message = "".join(traceback.format_exception_only(error[0], error[1])) if error else ""
        report.add({"id": id_of(test), "status": status, "message": message[:2000]})

    return listener


def subtest(result: TestResult, test: Any, part: Any, error: Any) -> None:
    if error is not None:
        ends_as("failed")(result, test, error)


def skip(result: TestResult, test: Any, *details: Any) -> None:
    reason = str(details[0])[:2000] if details else ""
    report.add({"id": id_of(getattr(test, "test_case", test)), "status": "skipped", "message": reason})


def leave_out(skipped: set[str]) -> None:
    original = TestCase.__call__

    def call(test: TestCase, *given: Any, **named: Any) -> Any:
        return None if alma_probe.current_test is None and id_of(test) in skipped else original(test, *given, **named)

    if skipped:
        TestCase.__call__ = call  # type: ignore[assignment]


leave_out(alma_probe.left_out("skipped"))
before("startTest", start)
before("stopTest", stop)
before("addSuccess", ends_as("passed"))
before("addError", ends_as("failed"))
before("addFailure", ends_as("failed"))
before("addUnexpectedSuccess", ends_as("failed"))
before("addExpectedFailure", ends_as("skipped"))
before("addSkip", skip)
before("addSubTest", subtest)
