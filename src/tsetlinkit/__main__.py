from tsetlinkit._cli.main import main

raise SystemExit(main())
