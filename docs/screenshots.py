"""Make the README's pictures. Needs Playwright, and Chromium on the path."""

import io
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI

import gcntrace

IMAGES = Path(__file__).with_name("images")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TERMINAL = """<meta charset="utf-8"><pre style="display:inline-block; margin:0; padding:16px;
background:{background}; color:{foreground}; font:14px/1.17 'DejaVu Sans Mono'">{code}
</pre>"""


def terminal() -> str:
    console = Console(record=True, width=80, file=io.StringIO())
    console.print("$ gcntrace forward --explain H1:0,0", highlight=False)
    console.print(gcntrace.forward(explain="H1:0,0"))
    return console.export_html(theme=MONOKAI, inline_styles=True, code_format=TERMINAL)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1100, "height": 640}, device_scale_factor=1.5)
        page.set_content(terminal())
        page.locator("pre").screenshot(path=IMAGES / "terminal.png")

        trace = Path(folder, "trace.html")
        gcntrace.laplacian(k=2).save(trace)
        page.goto(trace.as_uri())
        page.locator("section").nth(2).evaluate("section => section.scrollIntoView()")
        page.hover('.result [data-cell="X1:0,0"]')
        page.screenshot(path=IMAGES / "page.png")


if __name__ == "__main__":
    main()
