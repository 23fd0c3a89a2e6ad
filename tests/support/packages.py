"""Installing a package where `support.command` finds it, and not into the tests' own environment."""

import os
import subprocess
import sys
from pathlib import Path


def python(*arguments, **settings):
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(*packages):
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site", *packages)
