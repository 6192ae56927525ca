import pytest

from tests.processes import Machines


@pytest.fixture
def team(services, model, tmp_path):
    """Machines that share a new database, a broker, a bucket and the scripted model, and nothing else."""
    with Machines(tmp_path, services.settings()) as machines:
        yield machines
