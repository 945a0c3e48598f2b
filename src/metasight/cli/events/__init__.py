"""`metasight events fit | predict | explain`."""

from typer import Typer

from metasight.cli.events import explain, fit, predict

app = Typer(no_args_is_help=True, help="Learn from time series, by readable conditions on events.")
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(explain.explain)
