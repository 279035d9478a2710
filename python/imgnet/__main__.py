from imgnet.cli import main

main()
