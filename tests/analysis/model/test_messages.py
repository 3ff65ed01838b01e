from samespan_analysis.model.messages import gist, input_messages, output_messages, parts_of
from tests.analysis.builders import chat, run, tool, trace_of
from tests.analysis.runs import call, message, response


def attributes_of(node):
    return trace_of(run(node)).spans[0].attributes


def test_each_type_of_part():
    image = {"type": "uri", "modality": "image", "uri": "https://a.invalid/i.png"}
    sent = [
        message("user", "Look", image, name="dana"),
        message("assistant", call("zoom", "c1", '{"b":1,"a":2}')),
        response("c1", {"ok": True}),
    ]
    found = input_messages(
        attributes_of(chat(0, 1, input=sent, attrs={"gen_ai.system_instructions": "Be brief."}))
    )
    assert [(one.role, one.name) for one in found] == [
        ("system", None),
        ("user", "dana"),
        ("assistant", None),
        ("tool", None),
    ]
    assert [(part.type, str(part), part.call_id, part.media) for part in parts_of(found)] == [
        ("text", "Be brief.", None, None),
        ("text", "Look", None, None),
        ("uri", "[uri]", None, "image · https://a.invalid/i.png"),
        ("tool_call", 'zoom({"a": 2, "b": 1})', "c1", None),
        ("tool_call_response", '{"ok": true}', "c1", None),
    ]


def test_what_was_not_recorded_differs_from_what_was_empty():
    assert output_messages(attributes_of(tool("t", 0, 1))) is None
    assert gist(parts_of(output_messages(attributes_of(tool("t", 0, 1, result=""))))) == ""
