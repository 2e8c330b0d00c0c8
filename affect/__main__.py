from affect.cli import main

raise SystemExit(main())
