from keras_mpcnn.cli import main

raise SystemExit(main())
