"""The state that the tasks of one command share: the session, its model clients, the cache and any workers."""
