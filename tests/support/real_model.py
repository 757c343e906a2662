"""The real local model. Mark a test that uses it `real_model`."""

import pytest

from sumgate.local.ollama import private_model

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
KOREAN_MODEL = "ibm-granite/granite-4.0-350m@bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"


@pytest.fixture(scope="session")
def real_model():
    """A private Ollama with a small English model: `.url` ends in /v1, `.name` is the model."""
    with private_model(MODEL) as model:
        yield model
