"""What the words in a name or a key mean. The lists are general English."""

import gzip
import re
from functools import cache, lru_cache
from importlib.resources import files

from rapidfuzz.distance import OSA


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


READING = word_set("get fetch retrieve find search lookup list show read view query check describe")
CREATING = word_set("create add new insert register book reserve schedule draft")
DESTROYING = word_set(
    """delete remove drop purge destroy erase wipe clear kill reset revoke cancel abort discard
    terminate truncate uninstall"""
)
# What these act on may well be a function, an API or a tool.
MANAGING = DESTROYING | word_set(
    """create update deploy publish enable disable start stop restart rename register install test
    archive suspend activate deactivate"""
)
# With these, the order of the nouns says which way something goes.
MOVING = word_set(
    """convert converter conversion copy move translate transfer sync migrate map forward import
    export merge link replace compare"""
)
DIRECTED = MOVING | word_set("to from into onto by per over than before after vs 2")
VERBS = (READING | DESTROYING) | word_set(
    """accept activate add allow analyze append apply approve archive ask assign attach ban block
    book browse build buy calculate call change charge clean close commit compare complete compute
    confirm connect convert copy count create deactivate decline decode decrease decrypt deny deploy
    detach detect disable discard disconnect dismiss download draft draw edit enable encode encrypt
    end estimate evaluate execute export extract fill filter finish follow force forget forward
    generate grant hide identify import increase insert inspect install invite join launch leave
    load lock look make mark merge migrate modify move mute notify open order parse patch pause pay
    place plan play post predict preview print publish pull push put recommend refresh refund
    register reject release reload rename renew replace reply reserve resolve restart restore resume
    retry revert rollback run save scan schedule select sell send set share simulate skip solve sort
    start stop store submit subscribe summarize suspend switch sync take terminate test toggle track
    transfer translate turn undo uninstall unlock unsubscribe update upgrade upload validate verify
    watch write"""
)
QUALIFIERS = word_set(
    """no not non never without un dont anti off on all bulk batch dry fake mock soft hard only
    safe unsafe old new last next first"""
)
# Verbs that also name things, so that `order_book` need not be `book_order`.
NOUNS = word_set(
    """archive ban block book build call change charge check commit copy count deploy download draft
    end estimate export filter follow grant import invite launch leave list load lock mark merge
    order patch pay place plan play post preview print pull push query refund register release reply
    reserve resume run scan schedule search share show start stop store switch test track transfer
    turn upload view watch"""
)
# These say which copy of a system is meant, so they are never a mere namespace.
ENVIRONMENTS = word_set(
    """prod production live staging stage dev development sandbox demo qa uat beta canary local
    remote backup replica primary secondary legacy shadow temp tmp trial"""
)
# What clients and templates put before a tool's name.
TRANSPORTS = word_set("tool tools function functions func fn api mcp default assistant plugin call")
OPERATORS = word_set(
    """no not non never without except exclude excluded excluding omit skip ignore keep unless but
    other ne neq nin lt lte le gt gte ge min max minimum maximum least most less fewer more greater
    above below under over before after since until from to between older newer larger smaller than
    like contains startswith endswith starts ends prefix suffix in is"""
)
UNITS = word_set(
    """ms millis milliseconds s sec secs seconds mins minutes hours days weeks months years cents
    dollars euros usd eur gbp percent mm cm m km meters metres miles feet inches g kg grams pounds
    lbs bytes kb mb gb celsius fahrenheit kelvin degrees radians"""
)
PURSES = word_set("account accounts savings checking wallet bank card iban")
BRIEFING = word_set(
    "agent reason task message context summary instructions query question input note"
)
CONJUNCTIONS = word_set("and or plus y e et ou und oder en och og i ve и или")
LINKING = word_set("a an as at by in of on or to")
PREPOSITIONS = word_set("at by for from in into of per to with")
GRAMMAR = word_set("a an the of for to my please")  # filler before another word
PREFIX_FILLER = word_set(
    "tool tools function functions func fn api mcp agent default do use invoke"
)
ATTRIBUTES = word_set("api default")  # filler that may tell what kind of thing follows: an API key
SUFFIX_FILLER = word_set("tool function func fn api")
RUNNERS = word_set("run call execute exec")  # filler only around a name that says what it does
READ_FILLER = word_set("info information data details")  # filler only where nothing is changed

# Keys that mean the same. A key moves only within its line, and only to a declared key.
SYNONYMS = tuple(
    word_set(line)
    for line in (
        "path file filepath filename pathname",
        "path dir directory folder dirpath",
        "kind type",
        "query q search searchquery searchterm querystring",
        "command cmd",
        "url uri link href",
        "content contents text body",
        "text message msg",
        "limit maxresults",
        "description desc",
        "language lang",
        "latitude lat",
        "longitude lon lng",
        "quantity qty",
        "expression expr",
        "location city",
        "props properties",
    )
)
ABBREVIATIONS = word_set("arg args param params str txt id").union(*SYNONYMS)

# Names for a parameter that say nothing of what it is.
GENERIC = word_set("input inputs arg args argument text")
FILE_NAMES = word_set("path file filename url")
FILE_CONTENTS = word_set("content contents text data body")

_BOUNDARY = re.compile(
    r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=[^\W\d_])|(?<=[^\W\d_])(?=\d)"
)
_SEPARATOR = re.compile(r"(?<!\d)[\W_]+|[\W_]+(?![\d\W_])")  # 1.1 must not become 11
_ENDINGS = (
    (re.compile(r"(?<=\w\w)i(?:es|ed)$"), "y"),
    (re.compile(r"(?<=\w[^\Wsu])s$"), ""),
    (re.compile(r"^(\w*[aeiouy]\w*?)(?<=\w\w)(?:ing|(?<!e)ed|e)$"), r"\1"),
    (re.compile(r"(?<=\w)([b-z])\1$"), r"\1"),
)
_LONGEST_WORD, _LONGEST_CACHED = 50, 200
_NEGATING = ("un", "de", "dis", "non", "in", "im", "ex", "re", "en", "a")


def split(name: str) -> tuple[str, ...]:
    return _cached_split(name) if len(name) <= _LONGEST_CACHED else _split(name)


def _split(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _BOUNDARY.split(name) if word)


_cached_split = lru_cache(maxsize=4096)(_split)


def squash(name: str) -> str:
    """Drop case and separators."""
    return re.sub(r"[\W_]+", ".", _SEPARATOR.sub("", name)).casefold()


def stem(word: str) -> str:
    """Give the forms of a word one spelling, which need not be a word: copies, copied, copy."""
    for ending, replacement in _ENDINGS if len(word) <= _LONGEST_WORD else ():
        word = ending.sub(replacement, word)
    return word


def is_english(word: str) -> bool:
    return word in VERBS or word in _dictionary()


def may_be_namespace(word: str) -> bool:
    return word in ENVIRONMENTS or not is_english(word)


def is_plural_of(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return len(short) > 2 and long in (f"{short}s", f"{short}es", f"{short[:-1]}ies")


def can_be_verb(word: str) -> bool:
    forms = (f"{word}ing", f"{word[:-1]}ing" * word.endswith("e"), f"{word}{word[-1]}ing")
    return word in VERBS or not _dictionary().isdisjoint(filter(None, forms))


def is_opposite(one: str, other: str) -> bool:
    return any(prefix + one == other or prefix + other == one for prefix in _NEGATING)


def is_typo(given: str, wanted: str) -> bool:
    """Whether `given` is a slip for `wanted`, and not another word, number or abbreviation."""
    if not (given.isalpha() and wanted.isalpha() and given.isascii()):
        return False
    if OSA.distance(given, wanted) > (2 if len(wanted) >= 9 else 1):
        return False
    if is_opposite(given, wanted):
        return False
    # One letter tells abbreviations apart (usd, aud; http, https), so they have no typos.
    if len(wanted) < 6 and not is_english(wanted):
        return False
    if len(wanted) < 4 and set(given) != set(wanted):
        return False
    if is_english(given):
        return False
    # A misspelt opposite, such as "decrpt" for "encrypt", is nearer to that other word.
    return given[:2] == wanted[:2] or OSA.distance(given, wanted) == 1


@cache
def _dictionary() -> frozenset[str]:
    packed = files(__package__).joinpath("english.txt.gz").read_bytes()
    return frozenset(gzip.decompress(packed).decode().split())
