"""What is known of protocols, servers and model families. The quirks are data."""
