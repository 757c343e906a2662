from sumgate.cli.main import main

main()
