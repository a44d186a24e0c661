"""The `troth` command, and `python -m troth`."""

import os
import signal
import subprocess
import sys

from troth._node import node_command, node_environment


def main() -> None:
    command = [*node_command("main"), *sys.argv[1:]]
    if sys.platform != "win32":
        os.execve(command[0], command, node_environment())
    # Windows has no exec. Ctrl-C reaches the child too, which stops its queries and sets the exit code.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command, env=node_environment()))


if __name__ == "__main__":
    main()
