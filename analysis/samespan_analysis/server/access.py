"""The tokens of the two roles."""

import os
import re
import secrets
from typing import Literal

from samespan_analysis.base.errors import UserError

Role = Literal["content", "figures"]

_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,}")


class Tokens:
    """New at each start, unless the environment sets them."""

    def __init__(self, *, content: bool) -> None:
        roles: list[Role] = ["content", "figures"] if content else ["figures"]
        self.by_role: dict[Role, str] = {role: _token(f"SAMESPAN_{role.upper()}_TOKEN") for role in roles}
        if len(set(self.by_role.values())) < len(roles):
            raise UserError("SAMESPAN_CONTENT_TOKEN and SAMESPAN_FIGURES_TOKEN must differ")

    def role_of(self, offered: str) -> Role | None:
        for role, token in self.by_role.items():
            if secrets.compare_digest(offered.encode(), token.encode()):
                return role
        return None


def _token(variable: str) -> str:
    token = os.environ.get(variable) or secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(token):
        raise UserError(f"{variable} needs 16 or more characters: letters, digits and . _ ~ -")
    return token
