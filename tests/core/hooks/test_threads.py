from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace

import samespan
from samespan_core.hooks import Hook, Reader
from samespan_core.hooks.threads import THREAD_POOLS, carried_into_threads
from samespan_core.operations import AgentRun
from tests.support.hooks import hooked


class Agent:
    def run(self, work):
        return work()


class Turn(Reader):
    def start(self, call):
        return AgentRun(call.framework, "scout")

    def on_start(self):
        self.context = carried_into_threads(self.context)


@pytest.fixture
def pool(telemetry):
    THREAD_POOLS.hold("test")
    with hooked(Hook(f"{__name__}:Agent.run", Turn)), ThreadPoolExecutor(1) as threads:
        yield threads
    THREAD_POOLS.release("test")


def current_name(**ignored):
    return getattr(trace.get_current_span(), "name", None)


def test_work_that_the_framework_hands_over_stays_under_its_span(pool):
    assert Agent().run(lambda: pool.submit(current_name, function=1).result()) == "invoke_agent scout"
    assert pool.submit(current_name).result() is None


def test_a_pool_that_the_programs_own_tool_uses_is_left_alone(pool):
    tool = samespan.tool(name="look")(lambda: pool.submit(current_name).result())
    assert Agent().run(tool) is None


def test_the_hook_stays_until_its_last_holder_lets_go():
    original = vars(ThreadPoolExecutor)["submit"]
    THREAD_POOLS.hold("one")
    THREAD_POOLS.hold("two")
    THREAD_POOLS.release("one")
    assert vars(ThreadPoolExecutor)["submit"] is not original
    THREAD_POOLS.release("two")
    assert vars(ThreadPoolExecutor)["submit"] is original
