"""Makes up a user and a group for programs, which may not read the machine's own lists."""

import grp
import os
import pwd
from collections.abc import Callable, Sequence
from typing import Any


def install() -> None:
    name, user_id, group_id = os.environ["USER"], os.getuid(), os.getgid()
    user = pwd.struct_passwd((name, "x", user_id, group_id, "", os.environ["HOME"], "/bin/sh"))
    group = grp.struct_group((name, "x", group_id, []))
    vars(pwd).update(getpwnam=_lookup(user, name), getpwuid=_lookup(user, user_id), getpwall=lambda: [user])
    vars(grp).update(getgrnam=_lookup(group, name), getgrgid=_lookup(group, group_id), getgrall=lambda: [group])
    vars(os).update(getlogin=lambda: name)


def _lookup(entry: Sequence[Any], known: str | int) -> Callable[[str | int], Sequence[Any]]:
    return lambda key: {known: entry}[key]
