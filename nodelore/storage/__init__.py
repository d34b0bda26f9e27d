"""The artifact store and the readers of users' files."""
