"""Finds secrets that are known by their position in a URL, a command line, SQL or a call."""

import re

from samespan_core.content.redaction.folding import Hit
from samespan_core.content.redaction.heuristics import is_placeholder, looks_like, looks_random

# In each pattern the last group that matched is the secret. They read the lower-case text.
_QUOTED = r"""\\{0,7}+(?:'([^'\n]{1,200}?)\\{0,7}'|"([^"\n]{1,200}?)\\{0,7}")"""
_ARGUMENT = rf"""(?:{_QUOTED}|(?![-$`])([^\s"'`;|\\]++))"""

_URL_PASSWORD = re.compile(
    r"""://[^\s:/?#"<>\[]{0,128}+:(?![0-9]{1,5}[/?#,]|\[redacted_)([^\s"<>]{1,256}?)@(?![^\s/"'<>,?]{0,64}@)"""
)
_URL_USER = re.compile(r"://([\w-]{20,200}+)(?::|:x-oauth-basic)?@")
_ORACLE_LOGIN = re.compile(r"""(?:sqlplus |thin:)[\w-]{1,64}+/([^\s@"']{1,128}+)@""")
_GO_DSN_HOST = re.compile(r"@(?:tcp|unix)\(")
_GO_DSN_LOGIN = re.compile(r"""\w:([^\s"']++)\Z""")
_QUERY_KEY = re.compile(
    r"=(?:(?<=[?&]key=)|(?<=[?&]code=)|(?<=[?&]appid=)|(?<=[?&]ak=))([\w%+/=-]{20,}+)", re.ASCII
)
_SIGNATURE = re.compile(r"sig(?<=[?&;-]sig)(?:nature)?=([\w%+/=.~-]{16,}+)", re.ASCII)
_WEBHOOK = re.compile(r"hooks(?:\.slack\.com/services/([a-z0-9/]{16,}+)|/[0-9]{17,20}/([\w-]{40,}+))")
_SQL_PASSWORD = re.compile(
    rf"identified (?:with \w{{1,40}} )?by (?:password )?(?:{_QUOTED}|(?=[a-z_]{{0,64}}[0-9#$])([\w#$]++))"
)
_LOGIN_CALL = re.compile(
    r"\((?:(?<=auth.)|(?<=auth=.)|(?<=auth = .)|(?<=credential.)|(?<=credentials.)|(?<=login.))"
    rf"""(?:\\{{0,7}}["'][^"'\n]{{0,128}}+["']|[\w.]{{1,64}}+(?!, ?["'][a-z_]++["']))"""
    rf", ?{_QUOTED}\)"
)
_PIPED_PASSWORD = re.compile(
    rf"echo (?:-n )?{_ARGUMENT} ?\| ?[^\n|]{{0,200}}?"
    r"(?:--password-stdin|--with-token|chpasswd|passwd --stdin)"
)
_SECURE_STRING = re.compile(rf"convertto-securestring (?:-string )?{_QUOTED}")

# Case matters in an option, so this one reads the text itself.
_OPTION = re.compile(r"-(?<= -)([pPawuU]|-user|-proxy-user)(?:(?<=-p)(?=[^ ])| )")
_OPTION_VALUE = re.compile(_ARGUMENT)
_USER_AND_PASSWORD = re.compile(r"""["']?[\w.@-]{1,64}+:(?![$<{]|[0-9]{1,5}\s|//)([^\s"']++)""")
_CURL = r"curl(?:\.exe)?"
# The programs in which an option takes a password. MySQL's takes it only with no space between.
_PROGRAMS = {
    option: re.compile(rf"(?:{programs})(?= )")
    for option, programs in {
        "-p": r"mysql\w{0,8}|mariadb[\w-]{0,8}|7za?|sshpass",
        "-p ": r"sshpass|mongo\w{0,8}|(?:docker|podman|registry|az|oc|cf) login",
        "-P ": r"sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|zip|unzip",
        "-a ": r"(?:redis|valkey)-cli",
        "-w ": r"ldap[a-z]{3,8}",
        **dict.fromkeys(("-u ", "-U ", "--user ", "--proxy-user "), _CURL),
    }.items()
}
# Another command starts here. A line that ends with a backslash goes on.
_COMMAND_END = re.compile(r"(?<![\\\v])[\n\v]|&&|[;|] | (?:ssh|scp) ")
_COMMAND_LENGTH = 400


def find_positional_secrets(text: str, lowered: str, hits: list[Hit]) -> None:
    """Add the secrets to `hits`. A test for one character, far faster than for a word, guards a pattern."""
    if "@" in text:
        if "://" in text:
            _add(_URL_PASSWORD, lowered, hits)
            users = (found.span(1) for found in _URL_USER.finditer(text))
            hits.extend((start, end, "secret") for start, end in users if looks_random(text[start:end]))
        if "/" in text and ("sqlplus " in lowered or "thin:" in lowered):
            _add(_ORACLE_LOGIN, lowered, hits)
        for host in _GO_DSN_HOST.finditer(text) if "(" in text else ():
            if login := _GO_DSN_LOGIN.search(lowered, max(0, host.start() - 128), host.start()):
                _add_last_group(login, lowered, hits)
    if "=" in text:
        _add(_SIGNATURE, lowered, hits)
        if "?" in text:
            for found in _QUERY_KEY.finditer(lowered):
                if looks_like("possible_key", text[found.start(1) : found.end()].replace("%", "")):
                    hits.append((*found.span(1), "secret"))
    if "/" in text and "hooks" in lowered:
        _add(_WEBHOOK, lowered, hits)
    if "-" in text:
        if " -" in text:
            _find_options(text, lowered, hits)
        if "convertto-" in lowered:
            _add(_SECURE_STRING, lowered, hits)
    if "|" in text and "echo " in lowered:
        _add(_PIPED_PASSWORD, lowered, hits)
    if "(" in text:
        _add(_LOGIN_CALL, lowered, hits)
    if "identified " in lowered:
        _add(_SQL_PASSWORD, lowered, hits)


def _add(pattern: re.Pattern[str], lowered: str, hits: list[Hit]) -> None:
    position = 0
    while found := pattern.search(lowered, position):
        _add_last_group(found, lowered, hits)
        position = found.end()


def _add_last_group(found: re.Match[str], lowered: str, hits: list[Hit]) -> None:
    start, end = found.span(found.lastindex or 0)
    if not is_placeholder(lowered, start, end):
        hits.append((start, end, "secret"))


def _find_options(text: str, lowered: str, hits: list[Hit]) -> None:
    position = 0
    while option := _OPTION.search(text, position):
        position = option.end()
        before = lowered[max(0, option.start() - _COMMAND_LENGTH) : option.start()]
        programs = _PROGRAMS[option[0]].finditer(before)
        ends = [program.end() for program in programs if not before[: program.start()][-1:].isalpha()]
        if ends and not _COMMAND_END.search(before, ends[-1]):
            pattern = _USER_AND_PASSWORD if option[1][-1] in "uUr" else _OPTION_VALUE
            if value := pattern.match(text, option.end()):
                _add_last_group(value, lowered, hits)
                position = value.end()
