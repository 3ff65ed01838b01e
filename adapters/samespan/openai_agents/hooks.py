"""The table of the SDK's functions that are hooked. Each module has its own name for what it imports."""

from samespan.openai_agents import guardrails, models, runs, states, tools, unrun_tools
from samespan_core.hooks import Hook
from samespan_core.hooks.adapter import SharedHooks
from samespan_core.hooks.saved_pauses import PauseSaver
from samespan_core.hooks.threads import THREAD_POOLS

_LOOP = "agents.run_internal.run_loop"
_TURNS = "agents.run_internal.turn_resolution"
_EXECUTION = "agents.run_internal.tool_execution"
_ACTIONS = "agents.run_internal.tool_actions"
_ACTION_CLASSES = "ComputerAction LocalShellAction ShellAction ApplyPatchAction CustomToolAction"

HOOKS: list[Hook | SharedHooks] = [
    # Runs. `run_sync` calls `run`, and `run_streamed` starts a task with `start_streaming`.
    Hook("agents.run:AgentRunner.run", runs.Run),
    Hook("agents.run:start_streaming", runs.StreamedRun),
    Hook("agents.run:run_single_turn|resolve_interrupted_turn", runs.enter_turn, when=runs.has_turns),
    Hook(f"{_LOOP}:run_single_turn_streamed|resolve_interrupted_turn", runs.enter_turn, when=runs.has_turns),
    *(Hook(f"{module}:resolve_run_error_handler_result", runs.Limit) for module in ("agents.run", _LOOP)),
    # Pauses
    *(
        Hook(f"agents.result:{name}.to_state", states.StateMaker, always=True)
        for name in ("RunResult", "RunResultStreaming")
    ),
    Hook(
        "agents.run_state:RunState._copy_for_result_checkpoint",
        states.StateMaker,
        needs="openai-agents>=0.22",
        always=True,
    ),
    Hook("agents.run_state:RunState.to_json", PauseSaver, always=True),
    Hook("agents.run_state:_build_run_state_from_json", states.StateLoader, always=True),
    # Guardrails
    Hook("agents.guardrail:InputGuardrail.run", guardrails.InputCheck),
    Hook("agents.guardrail:OutputGuardrail.run", guardrails.OutputCheck),
    Hook("agents.tool_guardrails:ToolInputGuardrail.run", unrun_tools.GuardrailRefusal),
    # Models
    Hook("agents.models.interface:Model.get_response|stream_response", models.Completion, subclasses=True),
    THREAD_POOLS,
    # Tools
    Hook(f"{_EXECUTION}:_FunctionToolBatchExecutor._execute_single_tool_body", tools.FunctionCall),
    Hook("agents.tool:_FailureHandlingFunctionToolInvoker.__call__", tools.DirectCall, when=tools.is_direct),
    Hook("agents.mcp.server:MCPServer.call_tool", tools.McpCall, subclasses=True),
    *(Hook(f"{_ACTIONS}:{name}.execute", tools.Action) for name in _ACTION_CLASSES.split()),
    Hook(f"{_TURNS}:execute_handoffs", tools.Handoff),
    # The SDK gives a tool's exception to one of these, and the model only a text.
    *(
        Hook(f"{module}:maybe_invoke_function_tool_failure_error_function", tools.note_error)
        for module in ("agents.tool", _EXECUTION)
    ),
    Hook(f"{_ACTIONS}:format_shell_error", tools.note_error),
    Hook("agents.exceptions:ToolTimeoutError.__init__", tools.note_timeout),
    # Calls that never run
    Hook(f"{_TURNS}:process_model_response", unrun_tools.UnknownTools),
    *(
        Hook(f"{module}:resolve_approval_rejection_message", unrun_tools.note_rejection)
        for module in (_TURNS, _EXECUTION, _ACTIONS)
    ),
]
