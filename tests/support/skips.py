"""With `--strict-skips`, as in CI, a skipped test fails unless its reason is listed here."""

import re
import shutil
from pathlib import Path

from fetch_data import MANIFEST

from harness import read_rows

ALWAYS = {
    r"needs LLAMA_CPP_PYTHON": "llama-cpp-python has no wheel, and takes minutes to compile.",
    r"needs root|that the user \d+ can run": "Only root can also try the sandbox as another user.",
    r"needs Landlock|needs the scheduler's statistics|needs /proc": "That is up to the machine's kernel.",
    r"needs a git checkout": "A source archive has no list of the tracked files.",
}
WITHOUT_CONDA = {r"needs (llama\.cpp's llama-server|ollama) on PATH": "Only conda-forge has builds of these."}


def is_listed(reason, data):
    if lacking := re.search(r"needs (\S+) under HARNESS_DATA", reason):
        if data is None or not data.exists():
            return True
        # `make data` cannot fetch the files that were derived from others, such as those in `hub`.
        is_fetched = any(Path(row["file"]).is_relative_to(lacking[1]) for row in read_rows(MANIFEST))
        return not (is_fetched or (data / "hub").exists())
    listed = ALWAYS | ({} if shutil.which("micromamba") else WITHOUT_CONDA)
    return any(re.search(pattern, reason) for pattern in listed)
