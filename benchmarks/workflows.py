"""Everyday jobs for a LangGraph agent on a real model.

    python -m benchmarks.workflows --model granite --base-url http://127.0.0.1:8080/v1

"email": look an address up, then write to it. Exactly one email must go, to the right address,
and hold the point of the message. "schema": use a tool, then answer in a `response_format`. The
tool must have run, and every field must be right. "nothing": the same, if it finds nothing.
Replies are saved, so a stopped run resumes.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from pydantic import create_model

from benchmarks.bfcl import CACHE
from benchmarks.saved_replies import SavedReplies
from benchmarks.tasks.arms import BARE, DEFAULTS, Arm, Served

FEW_STEPS: Any = {"recursion_limit": 10}

# No address can be guessed from its owner's name.
ADDRESSES = {
    "Marta": "mk41@nordlys.example",
    "Okafor": "surgery@elmroad.example",
    "Priya": "p.r.7@tealeaf.example",
    "Jonas": "jb_home@post.example",
    "Wei": "lab3@uni.example",
    "Fatima": "fz2020@atlas.example",
    "Tom": "tdh@harbour.example",
    "Lucía": "lgm@correo.example",
    "Henrik": "h.lq@fjord.example",
    "Amara": "accounts@baobab.example",
}
# The request, whom it is for, and a word that the email must hold.
EMAILS = [
    (
        "Look up Marta's address, then email her that the meeting has moved to Friday.",
        "Marta",
        "Friday",
    ),
    ("Email Dr Okafor to cancel my appointment on Tuesday.", "Okafor", "Tuesday"),
    ("Can you let Priya know that the invoice is paid?", "Priya", "invoice"),
    ("Find Jonas in my contacts and send him a short happy birthday email.", "Jonas", "birthday"),
    ("Wei needs to hear that the samples have arrived. Send a mail.", "Wei", "samples"),
    ("I don't have Fatima's email. Get it and ask her for the slides.", "Fatima", "slides"),
    ("tell tom by email im running 20 min late", "Tom", "20"),
    ("Busca el correo de Lucía y escríbele que la cena es el sábado.", "Lucía", "sábado"),
    ("Write to Henrik with the subject Keys. Say that they are under the mat.", "Henrik", "mat"),
    ("Please thank Amara by email for the flowers.", "Amara", "flowers"),
]


def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    known = {"lima": "19 C, foggy", "oslo": "-4 C, snowing", "cairo": "33 C, sunny"}
    return _entry(known, city)


def get_order(order_id: str) -> str:
    """Get an order's status."""
    known = {
        "a17": '{"status": "shipped", "carrier": "DHL", "days_left": 3}',
        "b52": '{"status": "cancelled", "refund": 41.5}',
    }
    return _entry(known, order_id)


def check_stock(product: str) -> str:
    """Get a product's stock and price."""
    known = {"kettle": "14 in stock, 29.9 EUR each", "lamp": "0 in stock, 55 EUR each"}
    return _entry(known, product)


def read_file(path: str) -> str:
    """Read a text file."""
    known = {
        "server.ini": "host = db7.internal\nport = 6543",
        "guests.txt": "Ines\nKofi\nYuki",
        "minutes.md": "Chair: Bea Novak. The budget was approved.",
    }
    return _entry(known, path)


# The request, its tool, and the right answer, whose types make the schema.
ANSWERS: list[tuple[str, Callable[..., str], dict[str, Any]]] = [
    ("What is the weather in Lima?", get_weather, {"city": "Lima", "celsius": 19}),
    ("Is it freezing in Oslo right now?", get_weather, {"freezing": True, "celsius": -4}),
    ("Wie warm ist es gerade in Cairo?", get_weather, {"celsius": 33}),
    ("Where is my order A17?", get_order, {"carrier": "DHL", "days_left": 3}),
    ("Check order B52. What do I get back?", get_order, {"status": "cancelled", "refund": 41.5}),
    (
        "How many of the kettle do we have, at what price?",
        check_stock,
        {"count": 14, "price": 29.9},
    ),
    ("Can I buy a lamp today?", check_stock, {"in_stock": False, "price": 55.0}),
    (
        "Which host and port does server.ini name?",
        read_file,
        {"host": "db7.internal", "port": 6543},
    ),
    ("Who is on the list in guests.txt?", read_file, {"names": ["Ines", "Kofi", "Yuki"]}),
    (
        "Read minutes.md: who chaired, and did the budget pass?",
        read_file,
        {"chair": "Bea Novak", "approved": True},
    ),
]


def search_tickets(word: str) -> str:
    """Search the open tickets."""
    return "[]"


def find_flights(to: str) -> str:
    """Find today's flights to a city."""
    return "No flights were found."


NOTHING: list[tuple[str, Callable[..., str], dict[str, Any]]] = [
    ("Which open tickets mention the VPN?", search_tickets, {"titles": []}),
    ("How many tickets about printers are open?", search_tickets, {"count": 0}),
    ("Is there a flight to Riga today?", find_flights, {"available": False}),
    ("List today's flights to Quito.", find_flights, {"flight_numbers": []}),
    ("Do we sell a toaster?", check_stock, {"found": False}),
]


def _entry(known: dict[str, str], asked: str) -> str:
    found = (value for key, value in known.items() if key.lower() in asked.lower())
    return next(found, f"Nothing was found for {asked!r}.")


def email(llm: BaseChatModel, request: str, name: str, word: str) -> tuple[bool, Any]:
    sent = []

    def find_contact(name: str) -> str:
        """Look up a person's email address."""
        return _entry(ADDRESSES, name)

    def send_email(to: str, subject: str, body: str) -> str:
        """Send an email."""
        sent.append((to, f"{subject}: {body}"))
        return "Sent."

    agent = create_agent(llm, [find_contact, send_email])
    state = agent.invoke({"messages": [("user", request)]}, FEW_STEPS)
    right = [to for to, _ in sent] == [ADDRESSES[name]] and word.lower() in sent[0][1].lower()
    return right, sent or state["messages"][-1].text


def schema(
    llm: BaseChatModel, request: str, tool: Callable[..., str], answer: dict[str, Any]
) -> tuple[bool, Any]:
    types = {k: list[str] if isinstance(v, list) else type(v) for k, v in answer.items()}
    shape = create_model("Answer", __doc__="The final answer.", **types)
    agent = create_agent(llm, [tool], response_format=shape)
    state = agent.invoke({"messages": [("user", request)]}, FEW_STEPS)
    if not (given := state.get("structured_response")):
        return False, state["messages"][-1].text
    ran = any(each.type == "tool" and each.name == tool.__name__ for each in state["messages"])
    same = json.dumps(given.model_dump()).lower() == json.dumps(answer).lower()
    return ran and same, given


JOBS = {"email": (email, EMAILS), "schema": (schema, ANSWERS), "nothing": (schema, NOTHING)}


def measure(job: str, arm: Arm, served: Served, folder: Path) -> str:
    """Play a job's tasks, and return its row of the table."""
    play, tasks = JOBS[job]

    def attempt(task: tuple[Any, ...]) -> tuple[bool, int]:
        saved = SavedReplies(arm.replies(folder))
        try:
            with arm.model(served, saved) as llm:
                right, outcome = play(llm, *task)
        except Exception as error:
            right, outcome = False, f"{type(error).__name__}: {error}"
        mark = "right" if right else "WRONG"
        print(f"{arm.name} {mark} {task[0]!r} -> {outcome!r:.200}", flush=True)
        return right, saved.requests

    with ThreadPoolExecutor(served.jobs) as pool:
        right, requests = map(sum, zip(*pool.map(attempt, tasks), strict=True))
    return f"| {job} | {arm.name} | {right}/{len(tasks)} | {requests / len(tasks):.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--model", required=True)
    add("--base-url", required=True, help="Ollama's, or one that ends in /v1")
    add("--arms", nargs="+", default=[BARE, DEFAULTS], help="as in benchmarks.tasks")
    add("--only", nargs="+", choices=JOBS, default=[*JOBS])
    add("--jobs", type=int, default=Served.jobs, help="tasks at once, if the server batches")
    add("--folder", type=Path, default=CACHE / "tasks", help="for saved replies")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    served = Served(args.model, args.base_url, jobs=args.jobs)
    folder = args.folder / args.model.replace("/", "_")
    rows = [measure(job, Arm.read(arm), served, folder) for job in args.only for arm in args.arms]
    print("\n| Job | Arm | Right | Requests a task |", "|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
