"""The page: a form that builds the requests of `stopwise.commands`, and shows their outcomes."""
