"""The parity suite: each scenario is written once and played in every framework, with its real client.

- `drivers/` has an ordinary program for each framework, and a plain OpenAI SDK loop as the column `custom`.
- `scenarios/` has the conversations, each with the tree and the values that the contract gives it.
- `departures/` has what each framework lacks, or really does differently.
- `checks/` has the rules that hold in all of them.

A scenario is played once in each column and mode: content `off`, content `on`, and `untraced`.

    pytest tests/parity -k langchain                # one column; imports no other framework
    pytest tests/parity -k "one_tool and autogen"   # one scenario in one column
    pytest tests/parity -k identical                # the columns against each other
"""
