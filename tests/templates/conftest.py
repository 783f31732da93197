import pytest

from segmenter import Runtime
from segmenter.model.bundled import bundled_libraries
from segmenter.runtime import Choices
from segmenter.templates import TemplateSearch


@pytest.fixture(scope="session")
def bundled():
    """The indexes of the bundled library."""
    checksum, path = [*bundled_libraries().items()][-1]
    return TemplateSearch(path, checksum, Choices(), Runtime()).prepare()
