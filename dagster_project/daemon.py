"""The dagster-daemon command, which need not be on the PATH."""

from importlib.metadata import entry_points

if __name__ == "__main__":
    entry_points(group="console_scripts")["dagster-daemon"].load()()
