"""What `run.sh` starts, with the arguments `serve`, or `hook` and the directory of marks."""

import faulthandler
import json
import os
import sys

from affect.integrations.claude_code import _plugin

_DEADLINE = 5  # seconds

if sys.argv[1] == "serve":
    _plugin.serve()
else:
    faulthandler.dump_traceback_later(_DEADLINE, exit=True)  # even from a call stuck on a disk
    print(json.dumps(_plugin.hook(sys.stdin.buffer.read(), sys.argv[2])), flush=True)
    os._exit(0)  # the turn is waiting, and all is on disk: skip taking the interpreter apart
