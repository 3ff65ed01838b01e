from autogen_core.models import UserMessage

from .programs import Echo


async def test_a_stream_that_calls_its_own_create_is_one_call(traced):
    items = [item async for item in Echo().create_stream([UserMessage(content="hi", source="user")])]
    assert items[0] == "hi"
    assert traced.tree() == "chat echo"
    assert traced.attributes("chat echo")["gen_ai.response.time_to_first_chunk"] > 0
