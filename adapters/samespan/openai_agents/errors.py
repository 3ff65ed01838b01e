"""The SDK's classes, and the exceptions in which it wraps or describes others."""

from samespan_core.hooks import Classes

CLASSES = Classes("agents.")


def text_of(error: BaseException, class_name: str) -> str:
    """The message of an exception of this class of the SDK's, and an empty string for any other."""
    text = error.args[0] if error.args and CLASSES.name_of(error) == class_name else ""
    return text if type(text) is str else ""


def unwrap(error: BaseException) -> BaseException | None:
    """The exception of a tool, or of the connection to an MCP server."""
    from_tool = text_of(error, "UserError").startswith("Error running tool ")
    from_server = text_of(error, "AgentsException").startswith("Error invoking MCP tool ")
    return error.__cause__ if from_tool or from_server else None


def is_about_arguments(error: BaseException) -> bool:
    return text_of(error, "ModelBehaviorError").startswith("Invalid JSON input for tool ")
