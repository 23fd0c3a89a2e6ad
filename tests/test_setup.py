"""`make data`, and the rule that CI skips only the tests that are listed."""

import functools
import hashlib
import http.server
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from fetch_data import MANIFEST, fetch_all

from harness import read_rows
from harness.digest import file_sha256
from support.files import write


def test_the_manifest_has_the_hashes_of_the_real_data(data):
    folder = data("gsm8k").parent
    assert [row["file"] for row in read_rows(MANIFEST) if file_sha256(folder / row["file"]) != row["sha256"]] == []


def test_each_file_is_fetched_once_and_a_failure_stops_no_other():
    write("served/a.txt", "a"), write("data/edited.txt", "mine")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url, sha256 = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(b"a").hexdigest()
        rows = {"gone.txt": "gone.txt", "edited.txt": "a.txt", "set/one.txt": "a.txt"}
        lines = ["file\tsha256\turl", *(f"{file}\t{sha256}\t{url}/{name}" for file, name in rows.items())]
        gone, edited = fetch_all(manifest := write("manifest.tsv", "\n".join(lines)), "data")
        Path("served/a.txt").unlink()
        assert len(fetch_all(manifest, "data")) == 2
        server.shutdown()
    assert ("HTTP 404" in gone, "Delete it" in edited) == (True, True)
    assert [Path("data", name).read_text() for name in ("set/one.txt", "edited.txt")] == ["a", "mine"]


def test_a_skip_that_is_not_listed_fails():
    shutil.copy(Path(__file__).with_name("conftest.py"), ".")
    write("test_a.py", "import pytest\ndef test_a(): pytest.skip('needs root')\ndef test_b(): pytest.skip('no wish')")
    write("test_b.py", "import pytest\npytest.importorskip('an_absent_package')")
    command = [sys.executable, "-m", "pytest", "-o", f"pythonpath={Path(__file__).parent}"]
    command += ["--continue-on-collection-errors"]
    lenient, strict = (
        subprocess.run(command + more, capture_output=True, text=True) for more in ([], ["--strict-skips"])
    )
    assert (lenient.returncode, "3 skipped" in lenient.stdout) == (0, True)
    assert (strict.returncode, "1 failed, 1 skipped, 1 error" in strict.stdout) == (1, True)
