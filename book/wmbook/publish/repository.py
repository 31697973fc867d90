"""Where the book's repository is published, if its workflow or git says so."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

# Colab opens a notebook as it lies on GitHub, where a stored chapter cannot know its own address.
# So the workflow puts the site's copies, which begin with an install cell, on this branch.
COLAB_BRANCH = "colab-notebooks"
BINDER_PROVIDERS = {"github.com": "gh", "gitlab.com": "gl"}
# Any other host of an SSH remote may be a private alias, or may serve no pages.
SSH_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")


@dataclass(frozen=True)
class Repository:
    """A repository's web address, and the revision to link to."""

    url: str
    revision: str = "HEAD"  # the default branch, which exists even if ours was never pushed

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def name(self) -> str:
        """The owner and the project, with a slash between them."""
        return urlsplit(self.url).path.strip("/")

    def launchers(self, notebook: str) -> dict[str, str]:
        """The address that opens `notebook` on each service that can read this host."""
        path = quote(notebook)
        links = {}
        if self.host == "github.com":
            links["Colab"] = (
                f"https://colab.research.google.com/github/{self.name}/blob/{COLAB_BRANCH}/{path}"
            )
        if self.host in BINDER_PROVIDERS:
            provider = BINDER_PROVIDERS[self.host]
            project = self.name.replace("/", "%2F") if provider == "gl" else self.name
            links["Binder"] = (
                f"https://mybinder.org/v2/{provider}/{project}/{self.revision}"
                f"?urlpath=lab/tree/{path}"
            )
        return links


def web_address(remote: str) -> str | None:
    """The page of a git remote, without any user name or password. A folder has none."""
    path = r"(?P<path>[\w.~/-]+?)(?:\.git)?/?"
    web = re.fullmatch(rf"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[\w.:-]+)/{path}", remote)
    if web:
        return f"{web['scheme']}://{web['host'].lower()}/{web['path']}"
    ssh = re.fullmatch(rf"ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/{path}", remote)
    ssh = ssh or re.fullmatch(rf"(?:[^/]*@)?(?P<host>[\w.-]+):/?{path}", remote)
    if ssh and ssh["host"].lower() in SSH_HOSTS:
        return f"https://{ssh['host'].lower()}/{ssh['path']}"
    return None


def find_repository(source: Path) -> Repository | None:
    """The repository whose top folder is `source`.

    A project that merely installed the book, in its own checkout or workflow, does not count.
    """
    workspace = os.environ.get("GITHUB_WORKSPACE", source)
    name = os.environ.get("GITHUB_REPOSITORY")
    if name and Path(workspace).resolve() == source.resolve():
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        return Repository(f"{server}/{name}", os.environ.get("GITHUB_SHA", "HEAD"))
    if not (source / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "config", "--get", "remote.origin.url"]
    remote = subprocess.run(command, cwd=source, capture_output=True, encoding="utf-8").stdout
    url = web_address(remote.strip())
    return Repository(url) if url else None
