from intervalbench.cli.app import main

main()
