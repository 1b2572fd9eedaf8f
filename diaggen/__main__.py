"""The program. `diaggen cc` runs for every file of a build, so it does not wait for click."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["cc"] and sys.argv[2:3] not in ([], ["-h"], ["--help"]):
        from diaggen.launcher import launch

        sys.exit(launch(sys.argv[2:]))
    from diaggen import cli

    cli.main()


if __name__ == "__main__":
    main()
