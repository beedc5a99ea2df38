"""Usage: launch.py LOG SECONDS COMMAND... Prints the command's exit status, wall seconds, CPU seconds and peak bytes.

A child's peak memory counts from its parent's, so the parent has to be as small as this one.
"""

import os
import signal
import sys
import time

log, limit, *command = sys.argv[1:]
redirects = [(os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), (os.POSIX_SPAWN_DUP2, 1, 2)]
started = time.perf_counter()
child = os.posix_spawn(command[0], command, os.environ, file_actions=redirects)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, float(limit))
_, ending, usage = os.wait4(child, 0)
signal.setitimer(signal.ITIMER_REAL, 0)
wall = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(os.waitstatus_to_exitcode(ending), wall, usage.ru_utime + usage.ru_stime, peak)
