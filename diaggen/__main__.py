from diaggen.cli import main

main()
