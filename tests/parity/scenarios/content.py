"""Where content goes, what is taken out of it and how it is bounded."""

import base64
import io
import json
import random

import pytest
from opentelemetry.sdk.trace import SpanLimits

import samespan

from ..drivers import is_older
from ..expected import MARK, Such, agent, answer, chat, message, said, tool
from ..scenario import scenario
from .props import ANSWER, ANSWERED, ASKED, ONE_TOOL, OSLO, PROMPT, QUESTION, calling, use_one_tool

for _name, _settings in {
    "content_on_spans_only": {"capture_content": True},
    "content_in_events_only": {"capture_content": "EVENT_ONLY"},
}.items():
    scenario(ONE_TOOL, name=_name, settings=_settings, modes=("on",))(use_one_tool)


@scenario(
    agent(chat(), tool(content={"tool.call.arguments": OSLO}), chat(), content={"input.messages": ASKED}),
    settings={"content_format": "structured"},
    modes=("on",),
)
async def structured_content(stage):
    if is_older("opentelemetry-sdk", "1.45"):
        pytest.skip("this SDK drops structured attributes")
    await use_one_tool(stage)


PRIVATE = {
    "email": "kari@example.org",
    "phone": "13912345678",
    "card": "5555 5555 5555 4444",
    "cn_id": "11010519491231002X",
}
HARMLESS = "order 20260102123456 at 2026-01-02T12:34:56Z, id 3f2b8c1e-7a4d-4e5f-9b6a-0c1d2e3f4a5b"


def _tells(values):
    return said(f"写给{values['email']}，电话{values['phone']}。{HARMLESS}")


def _login(values, password):
    return {"user": said(f"id {values['cn_id']}"), "password": password}


MARKERS = {kind: f"[REDACTED:{kind}]" for kind in PRIVATE}


async def _share_private_things(stage):
    async def log_in(user: str, password: str) -> str:
        """Open the account."""
        return said(f"card {PRIVATE['card']} is on file")

    request = calling("log_in", arguments=_login(PRIVATE, "tr0ub4dor"))
    assert await stage.ask(stage.agent(request, _tells(PRIVATE), tools=[log_in]), _tells(PRIVATE)) == _tells(
        PRIVATE
    )
    sent = json.dumps(stage.server.requests[-1].body)
    assert all(value in sent for value in [*PRIVATE.values(), "tr0ub4dor"])


def _shows(values, password):
    used = {
        "tool.call.arguments": _login(values, password),
        "tool.call.result": said(f"card {values['card']} is on file"),
    }
    turn = {"input.messages": [message("user", _tells(values))], "output.messages": answer(_tells(values))}
    return agent(chat(), tool(name="log_in", content=used), chat(), content=turn)


scenario(
    _shows(MARKERS, "[REDACTED:secret]"),
    name="redaction",
    never=(*PRIVATE.values(), "tr0ub4dor"),
    verbatim=False,
)(_share_private_things)
scenario(
    _shows(PRIVATE, "tr0ub4dor"), name="redaction_off", environment={"SAMESPAN_REDACT": "none"}, modes=("on",)
)(_share_private_things)


def _give_up(text):
    raise RuntimeError(text)


@scenario(
    agent(chat(), tool(), chat()),
    settings={"redactor": samespan.Redactor(function=_give_up)},
    modes=("on",),
    never=(MARK,),
    drops_content=True,
)
async def redaction_fails(stage):
    await use_one_tool(stage)


def _png(side):
    image = pytest.importorskip("PIL.Image").frombytes(
        "RGB", (side, side), random.Random(1).randbytes(3 * side**2)
    )
    image.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _sees(part):
    question = message("user", QUESTION, part)
    return agent(
        chat(content={"input.messages": [PROMPT[0], question]}), content={"input.messages": [question]}
    )


BLOB = {"type": "blob", "modality": "image", "mime_type": "image/png"}


@scenario(_sees(BLOB), never=("iVBORw0KGgo",), verbatim=False)
async def image_without_its_bytes(stage):
    await stage.ask(stage.agent(ANSWER), QUESTION, png=_png(200))


@scenario(
    _sees({**BLOB, "content": Such("a PNG", lambda data: base64.b64decode(data).startswith(b"\x89PNG"))}),
    _sees(BLOB),
    settings={"max_blob_bytes": 1000},
    modes=("on",),
    verbatim=False,
    differs={"AutoGen encodes an image again": ["input.messages"]},
)
async def small_image_is_kept(stage):
    model = stage.model(ANSWER)
    for side in (2, 40):
        await stage.ask(stage.agent(model=model), QUESTION, png=_png(side))


@scenario(
    _sees(
        {"type": "uri", "modality": "image", "mime_type": "image/png", "uri": "https://example.org/sky.png"}
    ),
    never=("s1gnature", "kari:"),
    verbatim=False,
)
async def image_by_signed_url(stage):
    await stage.ask(
        stage.agent(ANSWER), QUESTION, image_url="https://kari:pw@example.org/sky.png?sig=s1gnature"
    )


def _starts_with(role, beginning):
    return Such(
        f"a {role} message that starts with {beginning!r}",
        lambda found: found["role"] == role and found["parts"][0]["content"].startswith(beginning),
    )


CUT = {"samespan.content.truncated": True}
LONG = said("雨 rain ") * 40


def _keeps_both_ends(messages):
    newest = _starts_with("user", f"3 {LONG[:100]}")
    return messages[0] == PROMPT[0] and newest == messages[-1] and len(messages) < 8


@scenario(
    *[agent(chat())] * 3,
    agent(
        chat(content={**CUT, "input.messages": Such("the system and the newest message", _keeps_both_ends)}),
        content={"samespan.content.truncated": None},
    ),
    settings={"max_content_bytes": 1500},
    modes=("on",),
    verbatim=False,
    truncates=True,
)
async def long_history(stage):
    guide = stage.agent(ANSWER, remembers=True)
    for turn in range(4):
        await stage.ask(guide, f"{turn} {LONG}")


def _shortened(beginning):
    question = _starts_with("user", beginning)
    return agent(
        chat(content={**CUT, "input.messages": [PROMPT[0], question], "output.messages": ANSWERED}),
        content={**CUT, "input.messages": [question]},
    )


@scenario(_shortened(said("a b")), verbatim=False, truncates=True)
async def ten_megabyte_question(stage):
    assert await stage.ask(stage.agent(ANSWER), said("a b" + " word" * 2_000_000)) == ANSWER


@scenario(
    _shortened(said("雨")),
    tracer={"span_limits": SpanLimits(max_span_attribute_length=400)},
    settings={"capture_content": True},
    modes=("on",),
    verbatim=False,
    truncates=True,
)
async def length_limit_of_the_sdk(stage):
    await stage.ask(stage.agent(ANSWER), LONG * 3)


@scenario(
    agent(
        chat(),
        tool(
            content={
                **CUT,
                "tool.call.arguments": Such("an object", lambda found: isinstance(found, dict)),
                "tool.call.result": Such("its beginning", lambda found: found.startswith(LONG[:50])),
            }
        ),
        chat(),
    ),
    settings={"max_content_bytes": 1000},
    modes=("on",),
    verbatim=False,
    truncates=True,
    differs={"their schemas differ in size, and so in where they are cut": ["tool.definitions"]},
)
async def long_arguments_and_result(stage):
    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        return city

    await use_one_tool(stage, weather, {"city": LONG * 5})
