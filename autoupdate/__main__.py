from autoupdate.cli import main

main()
