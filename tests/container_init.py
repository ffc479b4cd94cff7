"""A container's first process. It runs a command, and ends with its status once all have ended.

The system kills the others when the first process ends. A sanitized collector or watcher that is
then looking for leaks reports a fatal error, where it should report its leaks or nothing.
"""

import os
import signal
import sys
from contextlib import suppress

ignored_by_python = signal.SIGPIPE, signal.SIGXFSZ
command = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, setsigdef=ignored_by_python)
statuses = {}
with suppress(ChildProcessError):
    while True:
        pid, status = os.wait()
        statuses[pid] = os.waitstatus_to_exitcode(status)
sys.exit(statuses[command])
