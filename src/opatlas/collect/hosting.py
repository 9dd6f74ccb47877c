"""How the services that host git repositories spell their web addresses."""

import re
from urllib.parse import quote

UNPINNED = "HEAD"
"""The revision in links, where the files of a snapshot were not all committed and pushed."""

_PUBLIC = r"github\.com|gitlab\.com|bitbucket\.org|codeberg\.org"
_WEB = r"(https?://)(?:.*@)?([^/@?#]+/[^?#]+).*"
_SSH = r"(?:git\+)?(?:ssh|git)://(?:(.*)@)?([^/:]+)(?::(\d+))?/(.+)"
_SCP = r"(?:(.*)@)?([\w.-]+):()(?!//)(.+)"
# An alias from ~/.ssh/config, or a machine on the local network, has no web address.
_WEB_HOST = rf"(?!.*(?:{_PUBLIC}))([\w-]+\.)+(?!(?:local|lan|home|work|personal)$)[a-z]{{2,}}"
_FOLDER = r"[/~.]|(?:home|Users|root|srv|var|opt|mnt|data|volume\d)/|[^/]*$"
_NO_KNOWN_PAGES = r"//[^/]*(?:googlesource\.com|amazonaws\.com|sr\.ht|sourceforge\.net|/pub/scm)/"


def web_url(remote: str) -> str:
    """The web address of a git remote, without credentials; empty where it cannot be told."""
    if web := re.fullmatch(_WEB, remote, re.IGNORECASE):
        mirrored = re.search(rf"/((?:{_PUBLIC})/[^/]+/.+)", web[2])  # PROXY/github.com/acme/ops
        address = web[1].lower() + web[2]
        address = f"https://{mirrored[1]}" if mirrored and not is_public(address) else address
    elif ssh := re.fullmatch(_SSH, remote) or re.fullmatch(_SCP, remote):
        address = _from_ssh(ssh[1], ssh[2].lower(), ssh[3], ssh[4])
    else:
        return ""
    address = address.rstrip("/").removesuffix(".git")
    if re.search(_NO_KNOWN_PAGES, address):
        return ""
    is_nested = is_public(address) or "gitlab" in address  # these hosts may have a group `scm`
    if not is_nested and (server := re.fullmatch(r"(.+//.+)/scm/(~?)([^/]+)/([^/]+)", address)):
        owner = f"users/{server[3]}" if server[2] else f"projects/{server[3].upper()}"
        return f"{server[1]}/{owner}/repos/{server[4]}"  # Bitbucket Server
    return address


def repository_of_page(url: str) -> str:
    """A site's `repo_url` may name a folder of a repository, or only the owner."""
    address = web_url(re.sub(r"(//[^/]+/[^/]+/.+?)/(?:-|tree|blob|src|browse)/.*", r"\1", url))
    return "" if is_public(address) and address.count("/") < 4 else address


def is_public(url: str) -> bool:
    return bool(re.match(rf"https://(?:{_PUBLIC})/", url))


def _from_ssh(user: str | None, host: str, port: str | None, path: str) -> str:
    if public := re.fullmatch(rf"(?:\w+[.-])?({_PUBLIC})(?:[-_][\w-]+)?", host):
        return f"https://{public[1]}/{path.lstrip('/')}"
    azure = re.fullmatch(r"v3/([^/]+/[^/]+)/([^/]+)", path)
    if azure and re.search(r"dev\.azure\.com|visualstudio\.com", host):
        return f"https://dev.azure.com/{azure[1]}/_git/{azure[2]}"
    if not re.fullmatch(_WEB_HOST, host):
        return ""
    if port == "7999":  # the SSH port of Bitbucket Server
        return f"https://{host}/scm/{path}"
    # Hosting services log everyone in as `git`. A personal login means a folder without web pages.
    is_service = re.match("git|forgejo", user or "") or "/_git/" in path
    return f"https://{host}/{path}" if is_service and not re.match(_FOLDER, path) else ""


def file_url(repository: str, revision: str, path: str, line: int | None = None) -> str:
    """The page of a file; without a revision, on the default branch."""
    host = repository.partition("//")[2].partition("/")[0].lower()
    path, ref = quote(path, errors="surrogateescape"), quote(revision or UNPINNED)
    is_commit = re.fullmatch(r"[0-9a-f]{7,64}", revision)
    mark = f"#L{line}"
    if "/_git/" in repository:  # Azure DevOps
        is_tag = re.match(r"v?\d", revision)
        version = f"&version=G{'C' if is_commit else 'T' if is_tag else 'B'}{ref}"
        page = f"?path=/{path}{version if revision else ''}"
        mark = f"&line={line}&lineEnd={(line or 0) + 1}&lineStartColumn=1&lineEndColumn=1"
    elif re.search(r"/(?:projects|users)/[^/]+/repos/[^/]+$", repository):  # Bitbucket Server
        page, mark = f"/browse/{path}{f'?at={ref}' if revision else ''}", f"#{line}"
    elif host == "bitbucket.org":
        page, mark = f"/src/{ref}/{path}", f"#lines-{line}"
    elif re.search("gitea|forgejo|codeberg", host):
        page = f"/src/{'commit/' if is_commit else '' if revision else 'branch/'}{ref}/{path}"
    else:  # GitHub's form also works on a GitLab whose host name does not say so
        page = f"{'/-' if 'gitlab' in host else ''}/blob/{ref}/{path}"
    return f"{repository}{page}{mark if line else ''}"
