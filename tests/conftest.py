import pytest

from andrey_core.search import brief


@pytest.fixture
def no_brief_stages(monkeypatch):
    """Send every stage through the runner, as a larger table would."""
    monkeypatch.setattr(brief, "_WIDEST", 0)


@pytest.fixture(params=["brief", "runner"])
def either_way(request):
    """Run the test with brief stages, and again without."""
    if request.param == "runner":
        request.getfixturevalue("no_brief_stages")
