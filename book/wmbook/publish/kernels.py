"""Starting a chapter's kernel: this Python, with the same settings for everyone."""

import multiprocessing
import os
import sys
import tempfile
from multiprocessing.context import ForkServerProcess
from typing import Any, ClassVar

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from wmbook.publish.notebooks import kernel_settings

# Importing these takes longer than most chapters do.
COMMON = [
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


class Fresh(AsyncKernelManager):
    """Starts the running interpreter, whatever kernels the user has registered."""

    settings: ClassVar[dict[str, str]] = {}

    def __init__(self, **options: Any) -> None:
        self._folder = tempfile.TemporaryDirectory()
        # Parallel kernels would race for a port, or for a socket's name in a shared folder.
        own = {"transport": "ipc", "ip": f"{self._folder.name}/k"}
        options |= {} if os.name == "nt" else own
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        ours = kernel_settings(self._folder.name) | self.settings
        await super().start_kernel(**options, env=os.environ | ours)


class Forked(Fresh):
    """The same, forked from a process that has done nothing but import `COMMON`.

    It changes this process's environment, so it is for workers only.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.provisioner = _Forking(kernel_spec=self.kernel_spec, parent=self)


class _Forking(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        os.environ.update(options["env"], PYDEVD_DISABLE_FILE_VALIDATION="1")
        multiprocessing.set_forkserver_preload(COMMON)
        kernel: Any = _Kernel(target=_serve, args=(cmd[cmd.index("-f") :], dict(os.environ)))
        kernel.start()
        self.process, self.pid, self.pgid = kernel, kernel.pid, kernel.pid
        return self.connection_info


class _Kernel(ForkServerProcess):
    """With the parts of `Popen` that Jupyter calls."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    wait = poll

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, number)


def _serve(arguments: list[str], environment: dict[str, str]) -> None:
    from ipykernel.kernelapp import launch_new_instance

    os.setsid()  # as Jupyter does, so that the kernel's children end with it
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    sys.argv[1:] = arguments
    launch_new_instance(parent_handle=os.getppid())
