"""The entry point. It is apart from the runner so that worker processes can import that."""

from .runner import main

if __name__ == "__main__":
    main()
