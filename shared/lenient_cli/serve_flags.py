"""The flags of `lenient serve`. Each is named like the key in its TOML file."""

import argparse


def add_to(serve: argparse.ArgumentParser) -> None:
    add = serve.add_argument
    add("--upstream", metavar="URL", help="with or without /v1; default: http://localhost:11434")
    add("--host", help="the address to listen on; default: 127.0.0.1")
    add("--port", help="default: 11435; 0 takes any that is free")
    add("--config", metavar="FILE", help="a TOML file of these settings, also by model")
    add("--record", metavar="FILE", help="append each chat request, for `lenient explain`")
    add("--max-body-mb", metavar="N", help="the largest chat request; default: 100")
    for kind, example in (("host", "llm.example.com"), ("origin", "https://chat.example.com")):
        add(
            f"--allow-{kind}",
            action="append",
            dest=f"allow_{kind}s",
            metavar=kind.upper(),
            help=f"such as {example}; * matches any text; repeatable",
        )

    add = serve.add_argument_group("the wrappers' options").add_argument
    switch = argparse.BooleanOptionalAction
    add("--tool-mode", metavar="MODE", help="auto, native or prompt")
    add("--family", metavar="NAME", help="the model's family; default: found out")
    add("--max-retries", metavar="N", help="corrective requests in a turn; default: 2")
    add(
        "--on-failure",
        metavar="WHAT",
        help="return a sentence, raise an error, or pass the call on",
    )
    add("--fallback", metavar="MODEL", help="another model to ask when retries run out")
    add("--guards", type=_names, metavar="A,B", help="such as auto,-ungrounded; '' for none")
    add("--unguarded", type=_names, metavar="A,B", help="tools that no guard doubts")
    add("--exact", type=_names, metavar="A,B", help="tools whose calls are never reshaped")
    add("--aliases", type=_pairs, metavar="A=B,C=D", help="names that the model uses for tools")
    add("--unknown-keys", metavar="WHAT", help="auto, drop or reject")
    add("--after-fabrication", metavar="WHAT", help="cut or keep what follows an invented result")
    add("--replay", metavar="HOW", help="auto, or text to replay recovered calls as text")
    add("--probe", action=switch, help="ask the server about its model")
    add("--constrain", action=switch, help="allow constrained retries")
    add("--unmarked", action=switch, help="accept calls with no marker")
    add("--hint", action=switch, help="repeat the tools' names in the system message")
    add("--hold-text", action=switch, help="stream prose only once its attempt is accepted")
    add("--store-transcript", action=switch, help="put what the model wrote into each report")
    add("--starts-in-reasoning", action=switch, help="the template has opened <think>")


def _names(given: str) -> list[str]:
    return [name.strip() for name in given.split(",") if name.strip()]


def _pairs(given: str) -> dict[str, str]:
    pairs = [name.partition("=") for name in _names(given)]
    if not all(real for _, _, real in pairs):
        raise argparse.ArgumentTypeError("give pairs such as rm=delete_file")
    return {used: real for used, _, real in pairs}
