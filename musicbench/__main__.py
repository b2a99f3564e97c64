from musicbench.cli import main

main()
