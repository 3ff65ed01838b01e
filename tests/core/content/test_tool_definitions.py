from samespan_core.base.messages import tool_definition


def test_only_anthropics_custom_tool_is_a_function():
    assert tool_definition({"type": "custom", "name": "find", "input_schema": {}}).type == "function"
    assert tool_definition({"type": "custom", "name": "find", "format": {"type": "text"}}).type == "custom"
