from agentcf.cli import main

main()
