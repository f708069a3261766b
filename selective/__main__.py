"""`python -m selective`."""

from importlib import import_module

if __name__ == "__main__":
    # By name, because the package sits at `cli/` in the repository, where type checkers look.
    import_module("selective.cli").main()
