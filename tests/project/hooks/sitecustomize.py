"""Loaded by every Python process of a test project.

It records and blocks connections beyond loopback. With NAIM_TEST_SIGNAL set, it also sends
the process that signal as it is about to finish its first output.
"""

import os
import signal
import sys
from pathlib import Path

LOOPBACK = (None, "", "localhost", "127.0.0.1", "::1")
SIGNAL = int(os.environ.get("NAIM_TEST_SIGNAL", 0))


def watch(event, arguments):
    host = None
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    if host not in LOOPBACK:
        with Path(os.environ["NAIM_TEST_CONNECTIONS"]).open("a") as log:
            print(event, host, sys.argv, file=log)
        raise OSError(f"blocked a connection to {host}")
    last_steps = {"os.rename": ".partial", "open": "reports/report.html"}
    if SIGNAL and event in last_steps and str(arguments[0]).endswith(last_steps[event]):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        os.kill(os.getpid(), SIGNAL)


sys.addaudithook(watch)
