from mdabench.cli import main

main(prog_name="mdabench")
