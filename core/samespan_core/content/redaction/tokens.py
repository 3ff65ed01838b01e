"""Finds secrets that are known by their form: API keys, JWTs, private keys and bearer tokens."""

import re
import string

from samespan_core.content.redaction.folding import Hit, shape_table

TOKEN_SHAPE = shape_table(string.ascii_letters + string.digits + "_.-", "a")
SHORTEST_TOKEN = b"a" * 16
_TOKEN_RUN = re.compile(SHORTEST_TOKEN + b"a*+")

_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,40}?[A-Z0-9])[\w-]{13,}+              # OpenAI, Anthropic, DashScope, DeepSeek
      | sk-[a-z]{20}[\w-]*+
      | [sr]k_(?:live|test)_\w{10,}+ | whsec_\w{20,}+       # Stripe
      | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])            # AWS
      | LTAI[A-Za-z0-9]{12,}+ | AKID[A-Za-z0-9]{28,}+       # Alibaba Cloud, Tencent Cloud
      | AIza[\w-]{30,}+ | ya29\.[\w-]{20,}+ | GOCSPX-[\w-]{20,}+   # Google
      | gh[pousr]_[A-Za-z0-9]{20,}+ | github_pat_\w{20,}+ | glpat-[\w-]{16,}+
      | x(?:ox[abeprs]|app)-[0-9][\w-]{10,}+                # Slack
      | (?:hf_|gsk_|npm_|r8_|xai-|pplx-)[A-Za-z0-9]{30,}+
      | (?:lsv2_(?:pt|sk)_|tvly-|nvapi-|pypi-AgE)[\w-]{24,}+
      | (?<=[0-9]{8}:)AA[\w-]{33}                           # Telegram
      | hv[sb]\.[\w-]{24,}+ | do[po]_v1_[0-9a-f]{64}        # Vault, DigitalOcean
      | shp(?:at|ss)_[0-9a-f]{32}                           # Shopify
      | SG\.[\w-]{22}\.[\w-]{30,}+                          # SendGrid
      | (?<![_-])eyJ(?:[\w-]{8,1000}+\.[\w-]{2}|[\w-]{1001})[\w-]*+(?:\.{1,2}[\w-]++){0,4}+   # JWT
    )""",
    re.ASCII | re.VERBOSE,
)
# A key that was cut off has no last line, so the body is known by its long runs of base64.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{0,20}\ PRIVATE\ KEY(?:\ BLOCK)?-----
        (?P<body>(?: (?:[\w+/=]{0,31}+(?:(?!-----END)[^\w+/=]){1,40}+){0,21} [\w+/=]{32,}+ )*+)
        (?P<last>.{0,400}?-----END[A-Z0-9 ]{0,40}-----|\s{1,4}[\w+/=]{1,31}+\s{0,4}\Z)?""",
    re.ASCII | re.VERBOSE | re.DOTALL,
)
_BEARER = re.compile(r"bearer[ \t]{1,8}(?!\w{1,64}=\W)([\w.~+/=-]{6,}+)", re.ASCII)
_WORDS = re.compile(r"[A-Z]?[a-z]{1,19}(?:[-/][a-z]{1,19}){0,3}")


def find_tokens(text: str, shape: bytes, hits: list[Hit]) -> None:
    for run in _TOKEN_RUN.finditer(shape):
        start, end = run.span()
        while found := _TOKEN.search(text, start, end):
            hits.append((*found.span(), "secret"))
            start = found.end()


def find_private_keys(text: str, hits: list[Hit]) -> None:
    for found in _PRIVATE_KEY.finditer(text):
        if found["body"] or found["last"]:
            hits.append((*found.span(), "secret"))


def find_bearer_tokens(text: str, lowered: str, hits: list[Hit]) -> None:
    for found in _BEARER.finditer(lowered):
        start = found.start(1)
        token = text[start : found.end()].rstrip(".")
        if token and not _WORDS.fullmatch(token):
            hits.append((start, start + len(token), "secret"))
