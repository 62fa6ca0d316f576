"""How a width is written for people, in every page and document."""

import math


def format_width(width: float, uncertainty: float | None = None, unit: str = "") -> str:
    """As in "0.38 ± 0.09 mm" and "3.6 ± 1.1 px".

    Both go to two digits of the ±, but not past hundredths unless the ± would read as zero.
    """
    if uncertainty:
        first_digit = math.floor(math.log10(float(f"{uncertainty:.2g}")))
        places = max(min(1 - first_digit, 2), -first_digit, 0)
        text = f"{width:.{places}f} ± {uncertainty:.{places}f}"
    elif width < 1:
        text = f"{width:.2f}"
    else:
        text = f"{width:.1f}"
    return f"{text} {unit}".rstrip()
