import pytest

from curation.audit.auditing import installed_python
from tests.support import unavailable


@pytest.fixture(scope="session")
def python313():
    return installed_python(13) or unavailable("put CPython 3.13 on the PATH as python3.13")
