"""The options shared by the commands that print a leaderboard."""

from typing import Annotated

from typer import Option

Against = Annotated[
    str | None,
    Option(help="The model to compare the others with. Default: no-predictors.", metavar="LABEL"),
]
