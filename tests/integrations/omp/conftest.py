import pytest

from tests.integrations.omp.harness import Omp


@pytest.fixture
def omp(tmp_path):
    with Omp(tmp_path) as omp:
        yield omp
