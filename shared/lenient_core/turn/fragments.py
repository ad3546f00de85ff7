"""Puts a stream's fragments of native calls together, however a server interleaves them."""

from dataclasses import dataclass, field

from lenient_core.messages import Fragment, NativeCall


@dataclass(slots=True)
class _Partial:
    position: int
    id: str | None = None
    name: str = ""
    args: list[str] = field(default_factory=list)

    def continues_in(self, fragment: Fragment) -> bool:
        """Some servers give every call the same index, or none."""
        another = fragment.id != self.id if fragment.id else fragment.index is None
        return not (fragment.name and self.name and another)


class Fragments:
    def __init__(self) -> None:
        self._calls: list[_Partial] = []
        self._open: dict[int | None, _Partial] = {}

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, fragment: Fragment) -> tuple[int, str]:
        """Return the position and the name of the call that the fragment belongs to."""
        call = self._open.get(fragment.index)
        if call is None or not call.continues_in(fragment):
            call = self._open[fragment.index] = _Partial(len(self._calls))
            self._calls.append(call)
        call.id = call.id or fragment.id
        if fragment.name != call.name:
            call.name += fragment.name or ""
        call.args.append(fragment.args)
        return call.position, call.name

    def calls(self) -> list[NativeCall]:
        return [NativeCall(call.id, call.name, "".join(call.args)) for call in self._calls]
