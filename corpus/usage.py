"""Runs a command, and prints its exit status, times and peak memory as JSON.

Node cannot read a child's resource usage, and time(1) rounds to 10 ms.
"""

import json
import os
import signal
import sys
import time


def measure(limit_seconds: int, command: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    stdout_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=stdout_to_stderr)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(limit_seconds)
    _, status, usage = os.wait4(child, 0)
    return {
        "status": os.waitstatus_to_exitcode(status),
        "wallMs": (time.perf_counter() - start) * 1000,
        "cpuMs": (usage.ru_utime + usage.ru_stime) * 1000,
        "peakBytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }


print(json.dumps(measure(int(sys.argv[1]), sys.argv[2:])))
