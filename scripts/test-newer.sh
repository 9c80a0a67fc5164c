#!/bin/sh
# The main jobs on a newer Node, and the suites that lean on Redis on a newer Redis and on Valkey.
set -eu
vitest run --project qemu newer
for server in redis valkey; do
  folder=$(node scripts/other-debian.js "$server")
  "$folder/redis-server" --version
  PATH="$folder:$PATH" vitest run --project quick --project integration \
    test/optocam/queue/ test/optocam/commands/ test/optocam/worker/recovery.integration.test.ts test/optocam/worker/sync.test.ts
done
