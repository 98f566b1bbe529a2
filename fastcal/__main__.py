"""``python -m fastcal``."""

from fastcal.cli import main

if __name__ == "__main__":
    main()
