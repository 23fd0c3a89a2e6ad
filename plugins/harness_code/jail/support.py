"""Detects how much containment this machine offers."""

import errno
import os
import re
import threading
from typing import NamedTuple

from . import landlock, linux, seccomp


class Support(NamedTuple):
    landlock_abi: int
    seccomp: bool
    why_no_listener: str = ""

    @property
    def is_complete(self) -> bool:
        return bool(self.landlock_abi and self.seccomp)

    @property
    def level(self) -> str:
        filter_name = "seccomp_no_listener" if self.why_no_listener else "seccomp"
        parts = {"landlock": self.landlock_abi, filter_name: self.seccomp}
        return "+".join(name for name, has in parts.items() if has) or "none"

    @property
    def gaps(self) -> str:
        """What is missing, in words, if containment is not complete."""
        if not linux.machine():
            return "that takes Linux on x86-64 or aarch64"
        landlock_gap = "Landlock, which guards your files and takes Linux 5.13 or later with `landlock` among its LSMs"
        seccomp_gap = "seccomp filters, which close the network"
        return "this kernel lacks " + ", and ".join(
            gap for gap, has in ((landlock_gap, self.landlock_abi), (seccomp_gap, self.seccomp)) if not has
        )


def detect() -> Support:
    if not linux.machine():
        return Support(0, False)
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [5, 5]:
        reason = "this kernel is older than 5.5"
    elif not (error := _filter_error(with_listener=True)):
        return Support(landlock.abi(), True)
    elif error == errno.EBUSY:
        reason = "another process holds the one listener, as under WSL 2 with mirrored networking"
    else:
        reason = f"the kernel refuses a listener ({os.strerror(error)})"
    has_filters = not _filter_error(with_listener=False)
    return Support(landlock.abi(), has_filters, reason if has_filters else "")


def _filter_error(*, with_listener: bool) -> int:
    """Return the error with which a filter cannot be installed, or 0. The trial filter ends with its thread."""
    errors = [0]

    def attempt() -> None:
        try:
            linux.prctl(linux.NO_NEW_PRIVILEGES, 1)
            for listener in seccomp.permissive().install(with_listener=with_listener):
                os.close(listener)
        except OSError as error:
            errors.append(error.errno or errno.EINVAL)

    thread = threading.Thread(target=attempt)
    thread.start()
    thread.join()
    return errors[-1]
