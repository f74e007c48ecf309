"""Runs commands of the program one at a time, each until it hands its turn back."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence


class TurnTaker:
    """The other end of harness/sweep/study_turns.hpp. Its output waits until it has ended."""

    def __init__(self, name: str, words: Sequence[object]) -> None:
        self.name = name
        self.seconds = 0.0
        self._command = [os.environ["FRINGEBENCH_PROGRAM"], *map(str, words)]
        self._socket, self._far_end = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        self._outputs = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115

    def take_turn(self) -> subprocess.CompletedProcess[str] | None:
        """Give the result if it has ended."""
        start = time.monotonic()
        is_first = self._process is None
        process = self._process = self._process or self._start()
        try:
            if not is_first:
                self._socket.send(b"\0")
            has_ended = not self._socket.recv(1)
        except ConnectionError:  # It was killed while it waited.
            has_ended = True
        self.seconds += time.monotonic() - start
        if not has_ended:
            return None
        status, texts = process.wait(), []
        for output in self._outputs:
            output.seek(0)
            texts.append(output.read().decode(errors="replace"))
        self.close()
        return subprocess.CompletedProcess(self._command, status, *texts)

    def close(self) -> None:
        """End it at its next turn, and wait for that."""
        self._socket.close()
        self._far_end.close()
        for output in self._outputs:
            output.close()
        if self._process:
            self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        with self._far_end as end:
            return subprocess.Popen(
                self._command,
                stdout=self._outputs[0],
                stderr=self._outputs[1],
                pass_fds=[end.fileno()],
                env=os.environ | {"FRINGEBENCH_TURNS": str(end.fileno())},
            )
