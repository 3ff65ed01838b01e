import asyncio

import pytest
from autogen_agentchat import agents
from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from autogen_ext.code_executors.local import LocalCommandLineCodeExecutor
from autogen_ext.tools.code_execution import PythonCodeExecutionTool

from .props import calling

pytestmark = pytest.mark.filterwarnings("ignore:Using LocalCommandLine", "ignore:No approval function")

PROGRAMS = pytest.mark.parametrize(("code", "mark"), [("print(6 * 7)", ""), ("1 / 0", " !tool_error")])


@pytest.fixture
def executor(tmp_path):
    return LocalCommandLineCodeExecutor(work_dir=tmp_path)


@PROGRAMS
async def test_an_agent_that_writes_and_runs_code(traced, model, executor, code, mark):
    coder = agents.CodeExecutorAgent(
        "coder", executor, model_client=model("m", f"```python\n{code}\n```", "Done.")
    )
    await coder.run(task="Work it out.")
    assert traced.tree() == f"invoke_agent coder\n  chat m\n  execute_tool CodeExecutor{mark}\n  chat m"
    run = traced.attributes("execute_tool CodeExecutor")
    assert run["gen_ai.tool.call.arguments"] == {"code_blocks": [{"language": "python", "code": f"{code}\n"}]}
    assert run.get("gen_ai.tool.call.result") == (None if mark else "42\n")
    assert "gen_ai.agent.description" not in traced.attributes("invoke_agent coder")


@PROGRAMS
async def test_the_code_tool_has_one_span(traced, agent, executor, code, mark):
    await agent("guide", calling("CodeExecutor", code=code), tools=[PythonCodeExecutionTool(executor)]).run(
        task="hi"
    )
    assert traced.tree() == f"invoke_agent guide\n  chat guide\n  execute_tool CodeExecutor{mark}"


async def test_an_executor_called_by_code(traced, executor):
    await executor.execute_code_blocks([CodeBlock("print(1)", "python")], CancellationToken())
    assert traced.tree() == "execute_tool CodeExecutor"


@pytest.mark.skipif(not hasattr(agents, "ApprovalResponse"), reason="this AutoGen asks for no approval")
@pytest.mark.parametrize(("approved", "mark"), [(True, ""), (False, " ~denied")])
async def test_code_that_needs_approval(traced, executor, approved, mark):
    def decide(request):
        return agents.ApprovalResponse(approved=approved, reason="Decided.")

    await agents.CodeExecutorAgent("coder", executor, approval_func=decide).run(
        task="```python\nprint(1)\n```"
    )
    assert traced.tree() == f"invoke_agent coder\n  execute_tool CodeExecutor{mark}"


@pytest.mark.parametrize("as_tool", [False, True])
async def test_the_cancellation_that_an_executor_swallows(traced, executor, tmp_path, as_tool):
    code, token = "import time; open('begun', 'w'); time.sleep(20)", CancellationToken()
    run = asyncio.create_task(
        PythonCodeExecutionTool(executor).run_json({"code": code}, token)
        if as_tool
        else executor.execute_code_blocks([CodeBlock(code, "python")], token)
    )
    async with asyncio.timeout(20):
        while not (tmp_path / "begun").exists():
            await asyncio.sleep(0.005)
    run.cancel()
    assert (await run).output.endswith("Cancelled")
    assert traced.tree() == "execute_tool CodeExecutor ~cancelled"


async def test_an_executor_that_returns_the_coroutine(traced, tmp_path):
    class Plain(LocalCommandLineCodeExecutor):
        def execute_code_blocks(self, *args, **kwargs):
            return super().execute_code_blocks(*args, **kwargs)

    await PythonCodeExecutionTool(Plain(work_dir=tmp_path)).run_json({"code": "1 / 0"}, CancellationToken())
    assert traced.tree() == "execute_tool CodeExecutor !tool_error"


@pytest.mark.parametrize("as_tool", [False, True])
async def test_an_executor_that_recovers_has_the_last_word(traced, tmp_path, as_tool):
    class Forgiving(LocalCommandLineCodeExecutor):
        async def execute_code_blocks(self, code_blocks, cancellation_token):
            await super().execute_code_blocks(code_blocks, cancellation_token)
            return await super().execute_code_blocks([CodeBlock("true", "sh")], cancellation_token)

    executor, token = Forgiving(work_dir=tmp_path), CancellationToken()
    if as_tool:
        await PythonCodeExecutionTool(executor).run_json({"code": "1 / 0"}, token)
    else:
        await executor.execute_code_blocks([CodeBlock("1 / 0", "python")], token)
    assert traced.tree() == "execute_tool CodeExecutor"
