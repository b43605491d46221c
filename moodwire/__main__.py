from moodwire.cli.main import main

main()
