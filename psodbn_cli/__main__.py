"""`python -m psodbn_cli`, the same as `psodbn`."""

from psodbn_cli.cli.app import main

if __name__ == "__main__":
    main()
