"""`lenient serve`: the third adapter, an HTTP proxy. Nothing here is public but the command."""
