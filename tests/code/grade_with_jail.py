"""Grade programs with the copy of the sandbox that lies beside this file. Any user's Python can run it."""

import json
import os
import sys
from contextlib import closing

from jail import support
from jail.messages import Program, Settings
from jail.pool import Pool

timeout, programs = json.load(sys.stdin)
with closing(Pool(Settings(timeout, 4 * 2**30, *support.detect()), workers=1)) as pool:
    verdicts = [outcome for _, outcome in pool.grade([Program(*each) for each in programs])]
print(json.dumps({"uid": os.geteuid(), "verdicts": verdicts}))
