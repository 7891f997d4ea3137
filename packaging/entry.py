from tracio.cli import main

raise SystemExit(main())
