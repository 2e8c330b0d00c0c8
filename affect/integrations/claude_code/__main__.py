"""What `run.sh` starts: the server, or one hook that no server has answered."""

import faulthandler
import os
import signal
import sys
from functools import partial
from pathlib import Path

from affect.integrations.claude_code import _pipes, _plugin

_DEADLINE = 5  # seconds

match sys.argv[1:]:
    case ["serve", marks, directory, settings]:
        for ending in signal.Signals:
            if ending.name in ("SIGHUP", "SIGINT", "SIGTERM"):
                signal.signal(ending, lambda *_: sys.exit())  # which removes the pipes
        with _pipes.answering(Path(directory), settings, partial(_plugin.hook, marks=marks)):
            _plugin.serve()
    case ["hook", marks, *flags]:
        faulthandler.dump_traceback_later(_DEADLINE, exit=True)  # even from a call stuck on a disk
        print(_plugin.hook(sys.stdin.buffer.read(), marks, again="again" in flags), flush=True)
        os._exit(0)  # The turn is waiting, and all is on disk: skip taking the interpreter apart.
    case _:  # the tool alone
        _plugin.serve()
