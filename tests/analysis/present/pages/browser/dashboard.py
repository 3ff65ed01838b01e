"""A dashboard in this process, which starts at once and can be patched."""

import threading
from contextlib import closing, contextmanager

import pytest
import uvicorn

from samespan_analysis.server.access import Tokens
from samespan_analysis.server.listener import Listener
from samespan_analysis.store.opening import open_source
from tests.analysis.serving import dashboard_app


@contextmanager
def dashboard(page, location):
    """Gives its address with content. The page leaves it before it ends."""
    tokens = Tokens(content=True)
    with closing(open_source([location])) as source, Listener("127.0.0.1", 0).open() as listening:
        app = dashboard_app(source, tokens, ["127.0.0.1"], warn=pytest.fail)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/#token={tokens.by_role['content']}"
            page.goto("about:blank")
        finally:
            server.should_exit = True
            thread.join()
