import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from stack import Stack


@pytest.fixture(scope="session")
def stack() -> Iterator[Stack]:
    # The credential chain ends at its first link, and so calls nobody.
    os.environ.pop("AWS_PROFILE", None)
    os.environ.update(
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_SESSION_TOKEN="dummy",
        AWS_REGION="ap-northeast-2",
        AWS_EC2_METADATA_DISABLED="true",
    )
    command = [sys.executable, str(Path(__file__).parents[2] / "gateway/gateway.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as gateway:
        assert gateway.stdout is not None
        yield Stack(gateway.stdout.readline().strip())
