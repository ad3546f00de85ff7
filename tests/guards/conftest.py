import pytest


@pytest.fixture(params=["langchain-openai", "llamaindex-ollama"])
def client(request):
    """One client of each framework and protocol: no guard knows which it has."""
    return request.param


@pytest.fixture(params=["whole", "stream"])
def way(request):
    return request.param


@pytest.fixture
def office():
    def find_contact(who: str) -> str:
        """Look up a contact's address."""
        ran.append(("find", who))
        return "ann@example.org" if who == "Ann" else "Error: unknown contact"

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        ran.append(("send", to))
        return "queued"

    ran = []
    return [find_contact, send_email], ran
