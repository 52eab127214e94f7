from simtune.cli import main

main()
