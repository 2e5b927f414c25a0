from harnessdoc.cli import main

raise SystemExit(main())
