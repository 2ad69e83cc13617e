"""A pytest plugin that reports each test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os

import alma_probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

report = alma_probe.Report("tests/pytest.ndjson")
state = {"root": ""}
SKIPPED_FILES = {os.path.join(alma_probe.REPO, path) for path in alma_probe.left_out("skipped_files")}


def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    if os.environ.get("ALMA_WATCH") == "harness" and early_config.pluginmanager.hasplugin("benchmark"):
        args.append(f"--benchmark-json={alma_probe.OUT}/harness/{os.getpid()}.pytest.json")


def pytest_configure(config: Any) -> None:
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", __name__)]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    root = os.path.relpath(os.path.realpath(str(config.rootdir)), alma_probe.REPO)
    state["root"] = "" if root.startswith(".") else root + "/"
    # A test that already fails must not hide the ones after it.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    # As a test, a benchmark need only run once.
    if os.environ.get("ALMA_WATCH") == "tests" and not getattr(config.option, "benchmark_only", True):
        config.option.benchmark_disable = True


def pytest_make_collect_report(collector: Any) -> None:
    """Empties a file that is to be skipped, before it is loaded. Of the hooks that could, only this one has the
    same arguments in every release."""
    file = str(getattr(collector, "path", None) or getattr(collector, "fspath", ""))
    if file in SKIPPED_FILES and "::" not in collector.nodeid:
        collector.collect = list


def pytest_collection_modifyitems(items: list[Any]) -> None:
    skipped = alma_probe.left_out("skipped")
    items[:] = [item for item in items if state["root"] + item.nodeid not in skipped]


def pytest_collectstart() -> None:
    alma_probe.enter(None)


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        record(report)


def pytest_runtest_logstart(nodeid: str) -> None:
    report.add({"id": state["root"] + nodeid, "status": "started"})
    alma_probe.enter(state["root"] + nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    is_subtest = hasattr(report, "context")
    if report.failed or (not is_subtest and (report.skipped or (report.passed and report.when == "call"))):
        record(report)


def pytest_runtest_logfinish() -> None:
    alma_probe.enter(None)


def record(result: Any) -> None:
    message = ""
    if result.failed:
        crash = getattr(result.longrepr, "reprcrash", None)
        message = crash.message if crash else str(result.longrepr)[-2000:]
    elif hasattr(result, "wasxfail"):
        message = "an expected failure"
    elif result.skipped and isinstance(result.longrepr, tuple):
        message = result.longrepr[2].replace("Skipped: ", "", 1)
    report.add({"id": state["root"] + result.nodeid, "status": result.outcome, "message": message[:2000]})
