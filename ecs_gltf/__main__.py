"""`python -m ecs_gltf` is the `ecs-gltf` command."""

from ecs_gltf.app.cli import main

raise SystemExit(main())
