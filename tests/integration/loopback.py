"""`python loopback.py PORT COMMAND...` runs a command that can reach one port of loopback only.

It is for programs that no setting keeps off the network. The command gets a network namespace of
its own, whose only listener is served from outside by this process. Linux only.
"""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading

UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def outside(port, command):
    ours, theirs = socket.socketpair()
    inner = [sys.executable, "-I", "-S", __file__, "--inside", str(theirs.fileno()), str(port)]
    child = subprocess.Popen([*UNSHARE, *inner, *command], pass_fds=[theirs.fileno()])
    theirs.close()
    for descriptor in socket.recv_fds(ours, 1, 1)[1]:
        _in_background(_serve, socket.socket(fileno=descriptor), port)
    return child.wait()


def inside(descriptor, port, command):
    with socket.socket(fileno=descriptor) as channel:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        listener = socket.create_server(("127.0.0.1", port))
        socket.send_fds(channel, [b"."], [listener.fileno()])
    os.execv(command[0], command)


def _serve(listener, port):
    while True:
        inner, outer = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        _in_background(_copy, inner, outer)
        _in_background(_copy, outer, inner)


def _copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        inside(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
    sys.exit(outside(int(sys.argv[1]), sys.argv[2:]))
