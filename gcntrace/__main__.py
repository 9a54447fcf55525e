"""The program's entry point."""

import gc
import sys


def run() -> None:
    # Imports make only lasting objects. Searching those for garbage would be a fifth of start-up.
    gc.disable()
    try:
        from gcntrace.cli import main
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    gc.freeze()
    gc.enable()
    # Reading a large file, threads pass the GIL back and forth; waiting 5 ms for it idles a core.
    sys.setswitchinterval(2e-4)
    main(prog_name="gcntrace")


if __name__ == "__main__":
    run()
