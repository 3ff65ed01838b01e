"""A dashboard in this process, which starts at once and can be patched."""

import threading
from contextlib import closing, contextmanager

import pytest
import uvicorn

from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.server.access import Tokens
from samespan_analysis.server.app import build_app
from samespan_analysis.server.listener import Listener
from samespan_analysis.store.opening import open_source


@contextmanager
def dashboard(page, location):
    """Gives its address with content. The page leaves it before it ends."""
    tokens = Tokens(content=True)
    with closing(open_source([location])) as source, Listener("127.0.0.1", 0).open() as listening:
        app = build_app(source, tokens, ["127.0.0.1"], logs=LogLinks(), warn=pytest.fail)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/#token={tokens.by_role['content']}"
            page.goto("about:blank")
        finally:
            server.should_exit = True
            thread.join()
