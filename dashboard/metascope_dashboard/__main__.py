from metascope_dashboard.launch import main

main()
