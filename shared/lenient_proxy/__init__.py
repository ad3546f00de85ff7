"""`lenient serve`: the third adapter, an HTTP proxy. Nothing here is public but the command."""

# The wrappers' options that are neither a flag nor a key of the settings file.
ONLY_IN_PYTHON = ("coercers", "dialects", "on_event", "previews")
# Coding agents run more than they declare, so a client has the last word on a call.
OWN_DEFAULTS = {"on_failure": "pass"}
