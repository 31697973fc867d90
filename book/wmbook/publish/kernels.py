"""Starting a chapter's kernel: this Python, with the same settings for everyone."""

import multiprocessing
import os
import sys
import tempfile
from multiprocessing.context import ForkServerProcess
from subprocess import Popen
from typing import ClassVar, cast

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from wmbook.publish.notebooks import kernel_settings

# Importing these takes longer than most chapters do.
PRELOADED = [
    "ipykernel.kernelapp",
    "wmbook.publish.kernels",
    "ipywidgets",
    "scipy.stats",
    "sklearn.linear_model",
    "sklearn.neighbors",
    "wmlib.audit",
    "wmlib.ball.models.model",
    "wmbook.figures.ball.plots",
    "wmbook.figures.lattice.films",
]


class FreshKernel(AsyncKernelManager):
    """Starts the running interpreter, whatever kernels the user has registered."""

    # Further variables for the kernel. papermill takes a class, so no argument can carry them.
    environment: ClassVar[dict[str, str]] = {}

    def __init__(self, **options: object) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if os.name != "nt":
            # Parallel kernels would race for a port, or for a socket's name in a shared folder.
            options["transport"] = "ipc"
            options["ip"] = f"{self._folder.name}/k"
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        environment = os.environ | kernel_settings(self._folder.name) | self.environment
        await super().start_kernel(**options, env=environment)


class ForkedKernel(FreshKernel):
    """The same, forked from a process that has done nothing but import `PRELOADED`.

    It changes this process's environment, so it is for workers only.
    """

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self.provisioner = _ForkingProvisioner(kernel_spec=self.kernel_spec, parent=self)


class _ForkingProvisioner(LocalProvisioner):
    """Forks the kernel where Jupyter would run the command `cmd`."""

    async def launch_kernel(self, cmd: list[str], **options: object) -> KernelConnectionInfo:
        # The fork server takes this process's environment when it starts.
        os.environ.update(cast(dict[str, str], options["env"]), PYDEVD_DISABLE_FILE_VALIDATION="1")
        multiprocessing.set_forkserver_preload(PRELOADED)
        arguments = cmd[cmd.index("-f") :]  # the connection file, and what follows it
        process = _KernelProcess(target=_serve, args=(arguments, dict(os.environ)))
        process.start()
        self.process = cast("Popen[bytes]", process)
        self.pid = process.pid
        self.pgid = process.pid  # `_serve` makes it the leader of its own group
        return self.connection_info


class _KernelProcess(ForkServerProcess):
    """A forked process, with the parts of `Popen` that Jupyter calls."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    wait = poll

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, number)


def _serve(arguments: list[str], environment: dict[str, str]) -> None:
    """Become the kernel. This runs in the forked process."""
    from ipykernel.kernelapp import launch_new_instance

    os.setsid()  # as Jupyter does, so that the kernel's children end with it
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    sys.argv[1:] = arguments
    launch_new_instance(parent_handle=os.getppid())
