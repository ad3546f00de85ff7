"""The one pass over a reply, which sorts it into prose, reasoning and candidates."""
