"""Dataclass fields as the options of a command, the keys of a design file and inputs of the page.

A field with ``metadata["help"]`` is a setting, and its type decides how it is typed and stored.
A field that holds a dataclass and has no help stands for that class's settings.
"""
