"""A job that uses a TCP port, and then does job.py's steps. Usage: port.py VERB PORT [STEP...]

bind    listens on the port meanwhile
leave   leaves a process that listens on it until the test is over
call    connects to it
"""

import os
import runpy
import socket
import sys

verb, port = sys.argv.pop(1), int(sys.argv.pop(1))
if verb == "call":
    socket.create_connection(("127.0.0.1", port)).close()
else:
    listener = socket.create_server(("127.0.0.1", port))
if verb == "leave" and os.fork() == 0:
    os.closerange(0, 3)
    sys.argv[1:] = ["await:never"]
runpy.run_path(os.path.join(os.path.dirname(__file__), "job.py"))
