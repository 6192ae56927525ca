"""Runs a step again with its operations recorded, and follows a value back to the rows behind it.

`recorder.py` notes which objects each operation took and gave. On demand, `rules/` turn an operation into an origin
for each column of its result (`origins.py`). `following.py` walks those origins, and `explaining.py` words the walk.
"""
