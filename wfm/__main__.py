from wfm.cli.main import main

main()
