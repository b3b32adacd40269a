"""The shapes of text that several components' variables have."""

from __future__ import annotations

# A pattern for the whole value, and an example for the message.
Shape = tuple[str, str]

URL = (r"(https?|file)://[A-Za-z0-9._~:/%+=\[\]-]+", "https://mirror.example.org/path, with no password in it")
CHECKSUM = (r"sha(256|512):[0-9a-fA-F]{64,128}", "what sha256sum prints, after sha256:")
FINGERPRINT = (r"( *[0-9a-fA-F]){40}", "the 40 digits that gpg --show-keys prints")
