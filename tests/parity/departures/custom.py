"""The scenarios that a decorated loop round the OpenAI SDK cannot play."""


def _all(reason, scenarios):
    return dict.fromkeys(scenarios.split(), reason)


LACKS = {
    **_all("an adapter to switch", "made_before_instrumenting_twice uninstrumented_between_turns"),
    **_all(
        "a framework's handling of tools",
        """tool_called_by_code tool_returns_an_error unknown_tool arguments_do_not_fit malformed_arguments
        arguments_that_are_not_data endless_tool_name mcp_tools""",
    ),
    **_all(
        "a framework's model classes",
        """subclass_calls_super own_model_class fallback_model cache_hit structured_model_call
        structured_agent_answer image_by_signed_url *embeddings*""",
    ),
    **_all(
        "a framework's agent",
        """iteration_limit agent_retries_in_a_new_span compressed_context conversation_of_the_framework
        inner_agent_joins_the_conversation confirmed* rejected edited run_elsewhere refused_by_a_policy""",
    ),
    **_all("retrievers and memories", "retrieval_inside_a_tool memory"),
    **_all(
        "a framework's teams",
        "agent_made_into_a_tool team_without_a_name parallel_branches handoff team_streamed",
    ),
    **_all("a loop for this API", "responses_* anthropic_* ollama_* gemini_*"),
}
