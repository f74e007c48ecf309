"""What the scripts that measure targets share."""

import math


class Judge:
    """Prints each figure beside its target, and counts the misses."""

    misses = 0

    def judge(self, what: str, value: float, least: float = 0, most: float = math.inf) -> None:
        met = least <= value <= most
        self.misses += not met
        target = f"at least {least:g}" if most == math.inf else f"at most {most:g}"
        print(f"{what:<86} {value:6.3g}  {target:<13} {'met' if met else 'MISSED'}", flush=True)
