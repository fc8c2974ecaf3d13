from assignment2.cli import main

main()
