"""An Ollama that loads its model, and drops what does not fit, as the real one does."""

import json

from tests.helpers import tool
from tests.server import Fail, Say

TOOLS = [tool("read", page="integer")]
QUESTION = "Which page names the culprit?"
CRASH = Fail(500, "llama-server process has terminated: exit status 2")


def history(steps, words=600):
    """Each result takes about as many tokens as it has words."""
    told = [("system", "Be brief."), ("user", QUESTION)]
    for n in range(steps):
        told += [("calls", [(f"c{n}", "read", {"page": n})])]
        told += [("tool", f"c{n}", f"Page {n} opens. {'rain ' * words}Page {n} ends.")]
    return told


class Ollama:
    def __init__(self, server, default=4096, fails_from=None, gpu_up_to=0, reply="Done.", **shown):
        self.default, self.fails_from, self.gpu_up_to = default, fails_from, gpu_up_to
        self.reply, self.size, self.loads, self.chats, self.seen = reply, None, [], [], ""
        about = {"capabilities": ["completion", "tools"], "modelfile": "FROM x"}
        about["model_info"] = {"llama.context_length": 131072}
        cards = {"data": [{"id": "weak", "owned_by": "library"}]}
        pages = {"/api/show": about | shown, "/api/ps": self.running, "/v1/models": cards}
        server.script(self.chat, chunk=50, pages=pages)

    def running(self, question):
        entry = {"name": "Weak:latest", "context_length": self.size, "size": 10}
        entry["size_vram"] = 10 if (self.size or 0) <= self.gpu_up_to else 5
        return {"models": [entry] if self.size else []}

    def chat(self, request):
        size = (request.get("options") or {}).get("num_ctx") or self.default
        if size != self.size:
            self.loads.append(size)
            self.size = None if self.fails_from and size >= self.fails_from else size
        if not self.size:
            return CRASH
        messages = list(request["messages"])
        if not messages:
            return Say()
        self.chats.append(request)
        while len(json.dumps(messages)) / 4.5 > size and len(messages) > 2:
            del messages[1]
        self.seen = json.dumps(messages)
        reply = self.reply(request) if callable(self.reply) else self.reply
        return Say(reply, input_tokens=len(self.seen) // 5) if isinstance(reply, str) else reply

    def whole_pages(self):
        return [n for n in range(99) if f"Page {n} opens" in self.seen]
