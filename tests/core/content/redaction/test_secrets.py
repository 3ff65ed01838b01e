"""Secrets as they stand in configuration, code, URLs and commands, and the code that looks like them."""

import json
from urllib.parse import quote

import pytest

from samespan_core.content.redaction import Redactor, clean_value
from tests.core.content.redaction.test_text import FOUND_ANYWHERE

DEFAULT = Redactor()
SECRET = "[REDACTED:secret]"
RANDOM = "Fk3xQ9eZ7aB2mW5tR8vL"
PLACES = [
    "DB_PASSWORD_PROD=§",
    "GITHUB_TOKEN_CI=§",
    "SLACK_TOKEN_ALERTS=§",
    "REDIS_AUTH=§",
    "MAILGUN_KEY=§",
    "HASH_SALT=§",
    "os.getenv('API_KEY', '§')",
    'env("SECRET_KEY", default="§")',
    'process.env.JWT_SECRET ?? "§";',
    "${DB_PASSWORD:-§}",
    'api_key: str = "§"',
    'pool.setPassword("§");',
    "auth=('kim', '§')",
    "[(b'x-api-key', b'§')]",
    '{"user": "a", "pass": "§"}',
    "- name: DB_PASSWORD\n  value: §\n- name: TZ",
    '{"name": "API_TOKEN", "value": "§"}',
    '<add key="Password" value="§" />',
    "password: |\n  §\nport: 1",
    "app:§@tcp(10.0.0.5:3306)/shop",
    "sqlplus scott/§@orcl",
    "https://§@git.example.com/a.git",
    "/geocode?q=Oslo&key=§&n=1",
    "CREATE USER a IDENTIFIED BY '§'",
    "mysql -u root -p§ shop",
    "docker login -u ci \\\n  -p § registry",
    "redis-cli -a § ping",
    "tool --api-key § run",
    "echo § | docker login --password-stdin",
    "\x1b[36mapi_key\x1b[0m=\x1b[35m§\x1b[0m",
    "q=password%3D§%26user%3Dkim",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_found_in_its_place_also_inside_json(place):
    text, expected = place.replace("§", RANDOM), place.replace("§", SECRET)
    assert DEFAULT.redact(text) == expected
    assert json.loads(DEFAULT.redact(json.dumps({"output": text}))) == {"output": expected}
    assert DEFAULT.redact(expected) == expected


@pytest.mark.parametrize("password", ["Müller2024!", "señor123", "пароль77", "abc密123456", "blue heron 42"])
@pytest.mark.parametrize(
    "place", ["password: §", "DB_PASSWORD=§\nPORT=1", "My password is §, try it", "Password=§;Encrypt=True"]
)
def test_a_password_may_hold_spaces_and_any_letters(place, password):
    assert DEFAULT.redact(place.replace("§", password)) == place.replace("§", SECRET)


@pytest.mark.parametrize(("kind", "value"), [pair for pair in FOUND_ANYWHERE if "\n" not in pair[1]])
@pytest.mark.parametrize("code", ["\x1b[1;32m", "\\x1b[0m", "\\u001b[38;5;208m", "\\033[1m", "\x1b[m\x1b[K"])
def test_a_value_is_found_between_colour_codes(kind, value, code):
    assert DEFAULT.redact(f"see{code}{value}{code}ok") == f"see{code}[REDACTED:{kind}]{code}ok"


@pytest.mark.parametrize(("kind", "value"), [pair for pair in FOUND_ANYWHERE if pair[1].isascii()])
def test_a_value_is_found_in_a_url(kind, value):
    url = f"GET /a?q=%E4%B8%AD%20{quote(value, safe='')}%2C%20ok and /b%20c"
    assert DEFAULT.redact(url) == f"GET /a?q=%E4%B8%AD%20[REDACTED:{kind}]%2C%20ok and /b%20c"


@pytest.mark.parametrize(
    "password",
    ["?x7Lm2", "$1tr0ng", "!Refund9", "12.11.90", "yesterday", "enter your password 7", "your key 9"],
)
def test_a_password_may_start_like_a_placeholder(password):
    assert DEFAULT.redact(f'password = "{password}"') == f'password = "{SECRET}"'


def test_a_yes_is_private_under_a_key_of_the_users_own():
    assert Redactor(keys=["pregnant"]).redact("pregnant: yes") == f"pregnant: {SECRET}"


def test_an_escape_inside_a_password_does_not_end_it():
    assert DEFAULT.redact("?password=a%20b%26c%3Dd&n=1") == f"?password={SECRET}&n=1"


def test_escapes_and_separators_do_not_change_a_hash():
    redact = Redactor(replace="hash", hash_key=RANDOM).redact
    assert redact("%2B44%2020%207946%200958") == redact("+44 20 7946 0958")
    assert redact("gb82west12345698765432") == redact("GB82 WEST 1234 5698 7654 32")


@pytest.mark.parametrize(
    "text",
    [
        'password = input("Password: ")',
        "    api_key=api_key,",
        "password = hashlib.sha256(x).hexdigest()",
        'password = password.encode("utf-8")',
        "state = secrets.token_urlsafe(32)",
        "def apply(self, token: TokenInterface, secret=None):",
        "const token = await getToken(user);",
        'ID_TOKEN = "idToken"',
        'fields = ("password", "password_confirm")',
        '{"Authorization": f"Bearer {token}", "api_key": self.key}',
        "PASSWORD_FILE=/run/secrets/db1 TOKEN_TTL=3600 AUTH_MODE=oauth2",
        f"PUBLIC_KEY={RANDOM}",
        "GITHUB_TOKEN=$(gh auth token)",
        "Password: must be at least 12 characters",
        "mysql -u root -p shop && mkdir -p build",
        "/search?q=reset%20password%20help",
        "input_token=1500",
        '{"size": 17179869184, "total_bytes": 15234567890}',
        "github.com/a/b/actions/runs/15234567890",
        "密码是6到20位的字母和数字",
        "UPDATE users SET password = ? WHERE id = ?",
        "UPDATE users SET password = $1, token = :token WHERE id = $2",
        "password: !Ref DbPassword",
        "let token: Option<String> = None;",
        '{"jsonwebtoken": "^9.0.2", "tough-cookie": "~4.1.3"}',
        '{"Authorization": "Bearer " + token}',
        '{"password": "Enter your password", "forgotPassword": "Forgot your password?"}',
        '<label for="password">Password:</label>',
        'API_KEY="your api key" TOKEN=INSERT_TOKEN_HERE SECRET=REPLACE_ME',
        "password=[FILTERED] token=REDACTED show_password=off",
        "Password: incorrect",
        "Unexpected token: 'else'",
        "time_to_first_token=0.412s",
        "pwd: /Users/dana",
        r"PWD=C:\Users\dana",
    ],
)
def test_code_and_figures_are_left_alone(text):
    assert DEFAULT.redact(text) == text


@pytest.mark.parametrize(
    "make",
    [
        lambda secret: {"DB_PASSWORD_PROD": secret, "REDIS_AUTH": secret, "AUTH": "oauth2", "pass": True},
        lambda secret: {"MAILGUN_KEY": secret, "sort_key": RANDOM, "Key": RANDOM},
        lambda secret: [{"name": "DB_PASSWORD", "value": secret}, {"name": "BUILD", "value": RANDOM}],
        lambda secret: [["x-api-key", secret], ["password", "username"]],
        lambda secret: ["tool", "--token", secret, RANDOM],
        lambda _: {"size": 15234567890, "input_token": 1500},
    ],
)
def test_the_same_names_count_in_data(make):
    assert clean_value(make(RANDOM), DEFAULT, 1000) == make(SECRET)
