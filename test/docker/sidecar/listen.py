# workerd gives up on a sidecar whose port is closed for two seconds, which Node can take to start on a busy machine.
# So the port is opened here, and Node gets it as descriptor 3.
import os
import socket
import sys

listener = socket.create_server(("", 39001), backlog=511)
listener.set_inheritable(True)
os.execvp("node", ["node", "/sidecar/sidecar.mjs", *sys.argv[1:]])
