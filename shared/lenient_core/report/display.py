"""Rows under headings: as HTML in a notebook, and as plain text elsewhere."""

import textwrap
from dataclasses import dataclass
from html import escape
from typing import Literal, NamedTuple

# Mid-tone borders and see-through fills read well on light and dark themes alike.
_COLOURS = {
    "plain": "128,128,128",
    "good": "46,160,67",
    "changed": "210,153,34",
    "bad": "248,81,73",
}
_CELL = "padding:3px 8px;text-align:left;vertical-align:top;color:inherit;background:none"
_CODE = "margin:0;padding:4px 8px;white-space:pre-wrap;overflow-wrap:anywhere;color:inherit"


class Row(NamedTuple):
    label: str
    text: str
    tone: Literal["plain", "good", "changed", "bad"] = "plain"


@dataclass(frozen=True)
class Explanation:
    _title: str
    _sections: list[tuple[str, list[Row]]]

    def __repr__(self) -> str:
        lines = [self._title]
        for heading, rows in self._sections:
            lines += ["", heading]
            for row in rows:
                lines.append(f"  {row.label:<11}{textwrap.indent(row.text, ' ' * 13)[13:]}")
        # A model's text must not be able to steer the terminal.
        return "".join(
            c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in "\n".join(lines)
        )

    def _repr_html_(self) -> str:
        parts = [f"<div><b>{escape(self._title)}</b>", '<table style="margin:4px 0;border:none">']
        for heading, rows in self._sections:
            parts.append(f'<tr style="background:none"><th colspan="2" style="{_CELL}">')
            parts.append(f"{escape(heading)}</th></tr>")
            for label, text, tone in rows:
                colour = _COLOURS[tone]
                box = f"border-left:3px solid rgb({colour});background:rgba({colour},.12);{_CODE}"
                parts.append(
                    '<tr style="background:none">'
                    f'<td style="{_CELL};opacity:.75">{escape(label)}</td>'
                    f'<td style="{_CELL}"><pre style="{box}">{escape(text)}</pre></td></tr>'
                )
        return "".join([*parts, "</table></div>"])
