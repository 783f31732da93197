import os
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
SHARED = TESTS.parent.parent / "shared"


@pytest.fixture(scope="session")
def inputs():
    """The folder of small invented input files."""
    return TESTS / "inputs"


@pytest.fixture(scope="session")
def tiny_model_path():
    """A real but tiny three-state model of today's format, with a CNN."""
    return TESTS / "fixtures" / "tiny.npz"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = SHARED / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


def pytest_addoption(parser):
    parser.addoption(
        "--fail-skipped", action="store_true", help="fail if a test is skipped, except for lack of ../shared"
    )
    parser.addoption("--quick", action="store_true", help='short for -m "not slow and not large"')


def pytest_configure(config):
    os.environ.pop("SEGMENTER_EMBEDDING_CACHE", None)  # stored embeddings would stand in for the network
    if config.getoption("--quick"):
        config.option.markexpr = "not slow and not large"


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not session.config.getoption("--fail-skipped"):
        return
    reasons = [str(report.longrepr) for report in reporter.stats.get("skipped", [])]
    if any(SHARED.is_dir() or "../shared" not in reason for reason in reasons):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
