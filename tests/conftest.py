"""For every pytest suite."""

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _fail_if_skipped((yield).get_result())


def _fail_if_skipped(report):
    # tests/run installs all that the tests need, so a skip can only hide a fault.
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Tests may not be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)
