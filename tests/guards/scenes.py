"""Tools, replies and histories that the guards' tests share."""

from tests.helpers import sentinel, tool

REQUEST = "Look up Ann, then email her the word hello."
FIND, MISFIND = sentinel("find_contact", who="Ann"), sentinel("find_contact", who="Anne")
DONE = "The email is on its way."
TOOLS = [tool("find_contact", who="string"), tool("send_email", to="string", body="string")]


def send(to="ann@example.org"):
    return sentinel("send_email", to=to, body="hello")


def after(request, *steps):
    """A history in which each (name, arguments, result) was one turn."""
    history = [("user", request)]
    for number, (name, args, result) in enumerate(steps):
        history += [("calls", [(f"c{number}", name, args)]), ("tool", f"c{number}", result)]
    return history


def doubts(server, wrap, tools, history, reply, **options):
    server.script(reply)
    answer = wrap(max_retries=0, **options).ask(tools, history)
    return [each["guard"] for each in answer.report["doubts"]]
