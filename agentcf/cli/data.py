"""`agentcf data`."""

from typer import Typer

app = Typer(help="Check and fetch data.", no_args_is_help=True)
