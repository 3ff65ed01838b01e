"""The same agent in each framework, on an in-process model that plays `workload.reply`.

`prepare(history)` sets a run up and gives a function that starts it; `prepare_stream()` does the same for
a streamed run. Only what those functions start is measured. `prepare(history, url)` uses the framework's
OpenAI model against that server.
"""
