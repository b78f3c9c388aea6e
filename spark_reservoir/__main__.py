from spark_reservoir.cli import main

main()
