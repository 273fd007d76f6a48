import click


@click.command()
def diff() -> None:
    """Compare two files."""
