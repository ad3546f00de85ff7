import os

import pytest


def given(variable):
    if value := os.environ.get(variable):
        return value
    pytest.skip(f"{variable} is not set: run under scripts/live_llama_cpp.py")


@pytest.fixture(scope="session")
def llama_cpp_url():
    return given("LENIENT_LLAMA_CPP_URL")


@pytest.fixture(scope="session")
def llama_server():
    return given("LENIENT_LLAMA_SERVER")


@pytest.fixture(scope="session")
def gguf():
    return given("LENIENT_GGUF")


@pytest.fixture(scope="session")
def weights():
    return given("LENIENT_WEIGHTS")
