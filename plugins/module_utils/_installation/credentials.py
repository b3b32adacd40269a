"""The node's proof that it belongs to the pool. Secrets travel in files and on standard input only."""

from __future__ import annotations

import base64
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._condor.config import Config
from .._condor.tools import run_tool
from .._maintenance import config_files
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import make_directory, read_text, write_atomically
from .._system.process import excerpt

_PASSWORD_SUFFIX = ".password"


@dataclass(frozen=True)
class Pool:
    central_manager: str
    trust_domain: str


# Each pool has files of its own, so that a move which is withdrawn or rolled back finds the old ones.
def password_path(trust_domain: str) -> Path:
    return paths.CONFIG_DIR / f"{_file_name(trust_domain)}{_PASSWORD_SUFFIX}"


def _token_path(config: Config, issuer: str) -> Path:
    # A daemon tries only the first token that fits, in the order of the file names.
    return Path(config.value("SEC_TOKEN_SYSTEM_DIRECTORY"), f"00-gpufleet-{_file_name(issuer)}.token")


def _file_name(trust_domain: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", "_", trust_domain)


def installed_security() -> str | None:
    """What the installed pool file relies on: "password", "token", or None for the site's own security."""
    text = config_files.read_installed([config_files.POOL]).get(config_files.POOL, "")
    return "password" if "SEC_PASSWORD_FILE" in text else "token" if "use security" in text else None


def drop_unused_passwords(config: Config) -> None:
    """A pool password can issue any token, so none stays on a node that has stopped using it."""
    for path in paths.CONFIG_DIR.glob(f"*{_PASSWORD_SUFFIX}"):
        if str(path) != config.value("SEC_PASSWORD_FILE"):
            path.unlink()


def token_issuer(token: str) -> str | None:
    """None if the text is no IDTOKEN."""
    try:
        _header, payload, _signature = token.strip().split(".")
        issuer = json.loads(base64.urlsafe_b64decode(payload + "==="))["iss"]
    except (ValueError, KeyError, TypeError):
        return None
    return issuer if isinstance(issuer, str) else None


def pending_credentials(config: Config, pool: Pool, token: str | None, password: str | None) -> dict[Path, bytes]:
    """The files that need writing. Raises Failure if the pool refuses them, so that a working node keeps its own."""
    with tempfile.TemporaryDirectory(prefix="gpufleet-credentials-", dir="/run") as name:
        scratch = Path(name)
        wanted = {}
        token_file = _token_path(config, token_issuer(token or "") or pool.trust_domain)
        if password is not None:
            key_file = password_path(pool.trust_domain)
            wanted[key_file] = _stored_password(scratch / "POOL", password)
            token = read_text(token_file)
            if not token or not _is_installed(key_file, wanted[key_file]):
                token = _mint_token(scratch / "POOL", pool)
        # The token goes first: a stale one beside a new password would never be replaced.
        wanted = {token_file: (token or "").strip().encode() + b"\n", **wanted}
        pending = {path: content for path, content in wanted.items() if not _is_installed(path, content)}
        if pending:
            write_atomically(scratch / "tokens" / token_file.name, wanted[token_file], 0o600)
            _require_admission(scratch, pool, with_password=password is not None, replaces=token_file.exists())
        return pending


def install_credentials(files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        if path.parent != paths.CONFIG_DIR:
            make_directory(path.parent, 0o700)
        write_atomically(path, content, 0o600)


def _is_installed(path: Path, content: bytes) -> bool:
    return path.exists() and path.read_bytes() == content and path.stat().st_mode & 0o077 == 0


def _password_settings(key: Path) -> dict[str, str]:
    return {"SEC_PASSWORD_FILE": str(key), "SEC_TOKEN_POOL_SIGNING_KEY_FILE": str(key)}


def _stored_password(key: Path, password: str) -> bytes:
    outcome = run_tool(
        "condor_store_cred", "add", "-c", "-i", "-", settings=_password_settings(key), stdin=password.encode()
    )
    if not outcome.ok or not key.exists():
        raise _tool_failure(f"condor_store_cred {outcome.describe()}")
    return key.read_bytes()


def _mint_token(key: Path, pool: Pool) -> str:
    settings = {**_password_settings(key), "TRUST_DOMAIN": pool.trust_domain}
    outcome = run_tool(
        "condor_token_create", "-key", "POOL", "-identity", f"condor@{pool.trust_domain}", settings=settings
    )
    if not outcome.ok:
        raise _tool_failure(f"condor_token_create failed ({excerpt(outcome.stderr)})")
    return outcome.stdout


def _require_admission(scratch: Path, pool: Pool, with_password: bool, replaces: bool) -> None:
    """With the collector down, a first credential is taken on trust, and a replacement is not."""
    settings = {
        **_password_settings(scratch / "POOL"),
        "COLLECTOR_HOST": pool.central_manager,
        "SEC_TOKEN_DIRECTORY": str(scratch / "tokens"),
        "SEC_TOKEN_SYSTEM_DIRECTORY": str(scratch / "tokens"),
        "SEC_CLIENT_AUTHENTICATION": "REQUIRED",
        "SEC_CLIENT_AUTHENTICATION_METHODS": "IDTOKENS, PASSWORD" if with_password else "IDTOKENS",
    }
    outcome = run_tool("condor_ping", "-type", "collector", "-verbose", "UPDATE_STARTD_AD", settings=settings)
    said = outcome.stdout + outcome.stderr
    variable = "htcondor_pool_password" if with_password else "htcondor_token"
    if not outcome.ok and ("AUTHENTICATE" in said or "DENIED" in said):
        raise Failure(
            Problem(
                "credential_refused",
                f"The collector {pool.central_manager} does not let this node advertise with {variable}, which was "
                f"therefore not installed: {excerpt(said)}",
                "Check the password, and that htcondor_trust_domain is the central manager's TRUST_DOMAIN."
                if with_password
                else "Make a new one on the central manager: condor_token_create -identity condor@TRUST_DOMAIN",
            )
        )
    if not outcome.ok and replaces:
        raise Failure(
            Problem(
                "collector_unreachable",
                f"The new {variable} cannot be tried against {pool.central_manager}, so the node keeps the one that "
                f"it has: {excerpt(said)}",
                "Run again once the node reaches the collector.",
            )
        )


def _tool_failure(message: str) -> Failure:
    return Failure(Problem("credential_failed", f"{message}.", "Check htcondor_pool_password, and that tool."))
