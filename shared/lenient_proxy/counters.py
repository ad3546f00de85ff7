"""Counters, in Prometheus' text format. No label's value comes from a client or a model."""

from collections import Counter

from lenient_proxy.exchange import Exchange

_HELP = {
    "requests": "Chat requests, by what became of them.",
    "attempts": "Replies of the model that were read.",
    "calls": "Calls handed to clients, by where they were found.",
    "repairs": "Changes made to calls.",
    "rejections": "Calls and replies that were rejected.",
    "doubts": "Doubts that guards have raised.",
    "extra_tokens": "Tokens spent on all attempts but the first.",
}


class Counters:
    def __init__(self) -> None:
        self._counts = {name: Counter[str]() for name in _HELP}

    def add(self, exchange: Exchange) -> None:
        counts, protocol = self._counts, exchange.protocol
        counts["requests"][f'{{protocol="{protocol}",result="{exchange.result}"}}'] += 1
        if not (report := exchange.report):
            return
        counts["attempts"][""] += report["attempts"]
        counts["extra_tokens"][""] += report["extra_tokens"]
        repairs = [repair for call in report["calls"] for repair in call["repairs"]]
        for name, entries, label in (
            ("calls", report["calls"], "source"),
            ("repairs", repairs, "kind"),
            ("rejections", report["rejected"], "reason"),
            ("doubts", report["doubts"], "guard"),
        ):
            counts[name].update(f'{{{label}="{entry[label]}"}}' for entry in entries)

    def page(self) -> str:
        lines = []
        for name, counts in self._counts.items():
            metric = f"lenient_{name}_total"
            lines += [f"# HELP {metric} {_HELP[name]}", f"# TYPE {metric} counter"]
            lines += [f"{metric}{labels} {count}" for labels, count in sorted(counts.items())]
        return "\n".join(lines) + "\n"
