"""The parts of `compare_frameworks.py`: a shop, its support agent in each framework, and the comparison.

To add a framework, add a file `with_NAME.py` whose `build(endpoint, prompt)` gives an async function from a
question to an answer. What a service would make once, make in `build`: it is not timed.
"""

import importlib
import pkgutil


def frameworks():
    """The modules of the installed frameworks by name, and for each other one the import that is missing."""
    installed, missing = {}, {}
    for module in pkgutil.iter_modules(__path__):
        if (name := module.name.removeprefix("with_")) != module.name:
            try:
                installed[name] = importlib.import_module(f"{__name__}.{module.name}")
            except ModuleNotFoundError as error:
                missing[name] = error.name
    return installed, missing
