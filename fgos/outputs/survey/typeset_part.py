"""A script that typesets one part of a PDF: TEMPLATE OUTPUT FONT_FOLDER...

Typst keeps what it has laid out until its process ends, and aborts it when memory runs out.
"""

import sys
from pathlib import Path

import typst

if __name__ == "__main__":
    template, output, *fonts = sys.argv[1:]
    content = typst.compile(template, font_paths=[*fonts], pdf_standards=["a-2b"], pdf_tags=False)
    Path(output).write_bytes(content)
