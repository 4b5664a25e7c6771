"""`stopwise serve`"""

import contextlib
from importlib.util import find_spec

import click

from stopwise.errors import StopwiseError


@click.command("serve")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port on this computer; 0 picks a free one.",
)
@click.option("--open", "browse", is_flag=True, help="Open the page in your browser.")
def command(port: int, browse: bool) -> None:
    """Plan, monitor and audit in a browser.

    The page is served to this computer only, works offline and sends nothing anywhere.
    """
    if not all(map(find_spec, ("starlette", "uvicorn", "websockets"))):
        raise StopwiseError(
            'The page needs the web extra. In your clone of stopwise, run: pip install ".[web]"'
        )
    from stopwise.web.app import serve

    def ready(address: str) -> None:
        click.echo(f"stopwise is at {address} (Ctrl-C to stop)")
        if browse:
            click.launch(address)

    with contextlib.suppress(KeyboardInterrupt):
        serve(port, ready)
