"""The tokens of the two readers' roles, and that of senders."""

import os
import re
import secrets
from collections.abc import Mapping
from typing import Literal

from samespan_analysis.base.errors import UserError

Role = Literal["content", "figures"]

_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,}")


class Tokens:
    """New at each start, unless the environment sets them. Each has one use only."""

    def __init__(self, *, content: bool, figures: bool = True, ingest: bool = False) -> None:
        wanted: dict[Role, bool] = {"content": content, "figures": figures}
        self.by_role: dict[Role, str] = {role: _token(role) for role in wanted if wanted[role]}
        self.ingest = _token("ingest") if ingest else None
        owners: dict[str, str] = {}
        for use, token in (*self.by_role.items(), ("ingest", self.ingest)):
            if token and (other := owners.setdefault(token, use)) != use:
                raise UserError(f"{_variable(other)} and {_variable(use)} must differ")

    def role_of(self, offered: str) -> Role | None:
        for role, token in self.by_role.items():
            if secrets.compare_digest(offered.encode(), token.encode()):
                return role
        return None

    def may_send(self, offered: str) -> bool:
        return self.ingest is not None and secrets.compare_digest(offered.encode(), self.ingest.encode())


def bearer_token(headers: Mapping[str, str]) -> str:
    return re.sub(r"(?i)^bearer +", "", headers.get("authorization", ""))


def _variable(use: str) -> str:
    return f"SAMESPAN_{use.upper()}_TOKEN"


def _token(use: str) -> str:
    token = os.environ.get(_variable(use)) or secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(token):
        raise UserError(f"{_variable(use)} needs 16 or more characters: letters, digits and . _ ~ -")
    return token
