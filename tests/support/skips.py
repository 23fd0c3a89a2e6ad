"""With `--strict-skips`, as in CI, a skipped test fails unless its reason is listed here."""

import re
import shutil

ALWAYS = {
    r"needs LLAMA_CPP_PYTHON": "llama-cpp-python has no wheel, and takes minutes to compile.",
    r"needs root|that the user \d+ can run": "Only root can also try the sandbox as another user.",
    r"needs Landlock|needs the scheduler's statistics|needs /proc": "That is up to the machine's kernel.",
    r"needs a git checkout": "A source archive has no list of the tracked files.",
}
WITHOUT_CONDA = {r"needs (llama\.cpp's llama-server|ollama) on PATH": "Only conda-forge has builds of these."}
WITHOUT_ALL_DATA = {
    r"needs \S+ under HARNESS_DATA": "`make data` cannot fetch the files that were derived from others."
}


def is_listed(reason, data):
    has_all_data = data is not None and (data / "hub").exists()
    listed = ALWAYS | ({} if shutil.which("micromamba") else WITHOUT_CONDA) | ({} if has_all_data else WITHOUT_ALL_DATA)
    return any(re.search(pattern, reason) for pattern in listed)
