from harness.cli import main

# A worker imports this module again when it starts.
if __name__ == "__main__":
    main()
