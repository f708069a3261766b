import importlib.util
import sys
from pathlib import Path

import pytest

# pytest imports test files by path, so the helpers beside them need a name of their own.
for name in ("graph_programs",):
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{name}.py"))
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


@pytest.fixture(scope="session")
def graphs(fixtures):
    return fixtures / "graphs"
