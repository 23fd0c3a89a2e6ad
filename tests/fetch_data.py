"""Download the files of `data_manifest.tsv` into a folder, for the tests on real data. `make data` runs this.

A file that is there with the right hash is left alone. The exit status is 1 if any could not be had.
"""

import sys
from pathlib import Path

from harness import HarnessError, read_rows
from harness.data.fetch import download
from harness.digest import file_sha256

MANIFEST = Path(__file__).with_name("data_manifest.tsv")


def fetch_all(manifest, folder):
    """Return the reason for each file that is not in place."""
    failures = []
    for row in read_rows(manifest):
        target = Path(folder, row["file"])
        try:
            if not target.exists():
                download(row["url"], row["sha256"], target)
                print(target)
            elif file_sha256(target) != row["sha256"]:
                failures.append(f"{target} is not the pinned file. Delete it, and run again.")
        except HarnessError as error:
            failures.append(str(error))
    return failures


if __name__ == "__main__":
    sys.exit("\n".join(fetch_all(MANIFEST, sys.argv[1])) or None)
