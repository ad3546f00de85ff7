"""Describes the public surface of whichever version is imported."""

import importlib
import inspect

MODULES = ["lenient_core", "lenient_core.coercers", "langchain_lenient", "llamaindex_lenient"]
SHOWN_IN_THE_MANUAL = [
    ("langchain_lenient.cli.recorded", "recorded"),
    ("langchain_lenient.cli", "main"),
]


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    simple = (bool, int, str, type(None))
    return [
        [
            p.name,
            p.kind.name,
            p.default if isinstance(p.default, simple) else p.default is not p.empty,
        ]
        for p in found
    ]


def surface():
    """Each public name with its parameters; for a class, also those of its own public methods."""
    names = [(at, name) for at in MODULES for name in importlib.import_module(at).__all__]
    described = {}
    for at, name in [*names, *SHOWN_IN_THE_MANUAL]:
        thing = getattr(importlib.import_module(at), name)
        is_wrapper = name in ("ChatLenient", "LenientLLM")  # Their fields are the frameworks'.
        is_class = inspect.isclass(thing) and thing.__module__ != "collections.abc"
        described[f"{at}.{name}"] = (
            parameters(thing.__init__ if is_wrapper else thing)
            if is_class or inspect.isfunction(thing)
            else []
        )
        for method, member in vars(thing).items() if is_class else ():
            if inspect.isfunction(member) and not method.startswith(("_", "model_")):
                described[f"{at}.{name}.{method}"] = parameters(member)
    return described
