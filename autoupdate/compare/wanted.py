"""What a caller wants measured, beyond what every comparison needs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wanted:
    chart: bool = True
    profile: bool = False  # All that the HTML report shows.
