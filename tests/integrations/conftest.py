import pytest

import affect


@pytest.fixture
def reader_env():
    """Variables by which a host, in a scratch home with no network, finds the local reader."""
    from huggingface_hub.constants import HF_HUB_CACHE

    affect.local_reader()  # which downloads its model, on a new machine
    return {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
