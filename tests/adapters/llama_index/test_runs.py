import asyncio

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, CodeActAgent, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory
from workflows import Context
from workflows.errors import WorkflowRuntimeError

import samespan
from tests.support import Gate, Reply, outline

from .props import calling, doing, said, time_out, weather

ONE_TOOL = "invoke_agent guide\n  chat guide\n  execute_tool {}\n  chat guide"


async def test_a_react_agent(traced, agent):
    samespan.configure(step_spans=True)
    acts = 'Thought: Look.\nAction: weather\nAction Input: {"city": "Oslo"}'
    await agent("guide", acts, "Thought: Done.\nAnswer: Wet.", kind=ReActAgent, tools=[weather]).run("Well?")
    assert traced.tree() == ONE_TOOL.format("weather")
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.arguments"] == {"city": "Oslo"}
    assert said(traced, "invoke_agent guide") == ["Wet."]


async def test_a_code_act_agent(traced, agent):
    def execute(code: str) -> str:
        return "2"

    await agent("guide", "<execute>1 + 1</execute>", "Two.", kind=CodeActAgent, code_execute_fn=execute).run(
        "?"
    )
    assert traced.tree() == ONE_TOOL.format("execute")
    assert traced.attributes("execute_tool execute")["gen_ai.tool.call.arguments"] == {"code": "1 + 1"}


async def test_defaults_are_no_names_and_the_run_has_its_id(traced, model):
    history = [ChatMessage("Hello."), ChatMessage("Yes?", role="assistant"), ChatMessage("Rain?")]
    handler = AgentWorkflow([FunctionAgent(llm=model("m", "Yes."))]).run(chat_history=history)
    await handler
    assert traced.tree() == "invoke_workflow\n  invoke_agent\n    chat m"
    assert "gen_ai.agent.description" not in traced.attributes("invoke_agent")
    assert traced.attributes("invoke_workflow")["samespan.framework.run_id"] == handler.run_id
    assert said(traced, "invoke_workflow", "input") == said(traced, "invoke_agent", "input") == ["Rain?"]


def _desk(agent, *writers_replies, **options):
    wrong, right = (calling("handoff", to_agent=name, reason="Go on.") for name in ("nobody", "writer"))
    members = [agent("scout", wrong, right), agent("writer", *writers_replies, tools=[weather])]
    return AgentWorkflow(members, root_agent="scout", **options)


async def test_a_handoff(traced, agent):
    samespan.configure(step_spans=True)
    await _desk(agent, calling("weather"), "Wet.").run("Well?")
    assert traced.tree() == outline("""
        invoke_workflow
          step scout
            invoke_agent scout
              chat scout
              execute_tool handoff
              chat scout
              execute_tool handoff
          step writer
            invoke_agent writer
              chat writer
              execute_tool weather
              chat writer
    """)
    refused, taken = (span.attributes for span in traced.named("execute_tool handoff"))
    assert "gen_ai.transfer.mode" not in refused
    assert (taken["gen_ai.transfer.mode"], taken["gen_ai.transfer.target.name"]) == ("pass_control", "writer")
    names = "invoke_agent scout", "invoke_agent writer", "invoke_workflow"
    assert [said(traced, name) for name in names] == [[], ["Wet."], ["Wet."]]


async def test_the_agent_that_fails_is_the_failed_step(traced, agent):
    with pytest.raises(Exception, match="busy"):
        await _desk(agent, Reply(status=429, error="busy")).run("Well?")
    assert traced.tree().startswith("invoke_workflow !429\n  invoke_agent scout\n")
    assert traced.tree().endswith("  invoke_agent writer !429\n    chat writer !429")
    assert traced.attributes("invoke_workflow")["samespan.failed_step"] == "writer"


async def test_the_limit_that_raises(traced, agent):
    with pytest.raises(WorkflowRuntimeError):
        await agent("guide", calling("weather"), tools=[weather]).run("Well?", max_iterations=1)
    assert traced.tree() == "invoke_agent guide !WorkflowRuntimeError ~limit\n  chat guide"


async def test_a_timeout(traced, agent):
    handler = AgentWorkflow([agent("guide", Reply("Late.", gate=(gate := Gate())))]).run("Well?")
    await gate.reached()
    await time_out(handler)
    assert traced.tree() == outline("""
        invoke_workflow !WorkflowTimeoutError
          invoke_agent guide ~cancelled
            chat guide ~cancelled
    """)


async def test_cancel_run(traced, agent):
    handler = agent("guide", Reply("Late.", gate=(gate := Gate()))).run("Well?")
    await gate.reached()
    await handler.cancel_run()
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat guide ~cancelled"


async def test_a_run_is_over_at_its_last_event(traced, agent):
    handler = agent("guide", "Wet.").run("Well?")
    async for _ in handler.stream_events():
        pass
    assert traced.tree() == "invoke_agent guide\n  chat guide"
    await handler


async def test_a_run_that_does_not_start(traced):
    with pytest.raises(ValueError, match="StartEvent"):
        doing(asyncio.sleep).run(start_event="go")
    assert traced.tree() == "invoke_workflow Job !ValueError"


async def test_the_memorys_session_is_the_conversation_of_its_context(traced, agent):
    guide = agent("guide", "Wet.")
    ctx = Context(guide)
    await guide.run("Well?", ctx=ctx, memory=Memory.from_defaults(session_id="talk-9"))
    await guide.run("And now?", ctx=ctx)
    assert [span.attributes["gen_ai.conversation.id"] for span in traced.spans] == ["talk-9"] * 4


async def test_the_last_event_of_an_inner_run_does_not_end_the_run_that_passes_it_on(traced, agent):
    async def work(ctx):
        handler = agent("guide", "Wet.").run("Well?")
        async for event in handler.stream_events(expose_internal=True):
            ctx.write_event_to_stream(event)
        await handler
        return str(await agent("writer", "Take a coat.").run("So?"))

    await doing(work).run()
    assert traced.tree() == outline("""
        invoke_workflow Job
          invoke_agent guide
            chat guide
          invoke_agent writer
            chat writer
    """)
    assert said(traced, "invoke_workflow Job") == ["Take a coat."]
