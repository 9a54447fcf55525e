"""The program's entry point."""

import gc


def run() -> None:
    # Imports make only lasting objects. Searching those for garbage would be a fifth of start-up.
    gc.disable()
    try:
        import gcntrace.api  # noqa: F401  (else the command would import it, after the freeze)
        from gcntrace.cli import main
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    gc.freeze()
    gc.set_threshold(10_000)  # a small run then ends before the first search
    gc.enable()
    main(prog_name="gcntrace")


if __name__ == "__main__":
    run()
