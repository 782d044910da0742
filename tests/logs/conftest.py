import json

import pytest
from logs.samples import transcript

from agentbench.logs.reading import read_logs


@pytest.fixture
def read(tmp_path):
    def read(*files):
        for number, content in enumerate(files):
            data = content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()
            (tmp_path / f"{number}.json").write_bytes(data)
        return list(map(transcript, read_logs(tmp_path / f"{n}.json" for n in range(len(files)))))

    return read
