import asyncio

import pytest

import samespan


def _on_a_loop(function):
    def evaluate(*arguments, **options):
        async def main():
            result = function(*arguments, **options)
            return await result if function is samespan.aevaluate else result

        return asyncio.run(main())

    return evaluate


WAYS = {
    "plain": samespan.evaluate,
    "concurrent": lambda *given, **options: samespan.evaluate(*given, **{"concurrency": 3, **options}),
    "notebook": _on_a_loop(samespan.evaluate),
    "async": _on_a_loop(samespan.aevaluate),
}


@pytest.fixture(params=WAYS)
def evaluate(request):
    """Each way to run an evaluation."""
    return WAYS[request.param]
