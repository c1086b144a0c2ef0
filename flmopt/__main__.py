from flmopt.cli import main

main(prog_name="flmopt")
