"""The methods of a task's `extract`. Each reads an answer whose thinking is gone, in time linear in its length."""
