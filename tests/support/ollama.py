"""A real Ollama on loopback, with its models in a folder of the test's own."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from support.llama_cpp import free_port, wait_for


class Ollama:
    def __init__(self, home):
        self._home = home
        host = f"127.0.0.1:{free_port()}"
        self.url = f"http://{host}/v1"
        # Without OLLAMA_NO_CLOUD, it calls its makers' site when it starts.
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_NO_CLOUD": "1", "OLLAMA_HOST": host}

    def create(self, name, weights, **parameters):
        """Add a model from a GGUF file. It gets one thread, because other tests run beside it."""
        lines = [f"PARAMETER {key} {value}" for key, value in ({"num_thread": 1} | parameters).items()]
        (file := self._home / "Modelfile").write_text("\n".join([f"FROM {weights}", *lines]))
        command = ["ollama", "create", name, "--file", file]
        subprocess.run(command, env=self.environment, check=True, capture_output=True)


@contextlib.contextmanager
def running_ollama():
    with tempfile.TemporaryDirectory() as home:
        ollama = Ollama(Path(home))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["ollama", "serve"], env=ollama.environment, start_new_session=True, **quiet) as server:
            try:
                wait_for(server, ollama.url)
                yield ollama
            finally:
                # Each loaded model has a process of its own, in the server's group.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)
