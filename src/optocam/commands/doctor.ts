import { reportChecks } from "../../cli/check-report.ts";
import type { Define } from "../../cli/program.ts";
import { withoutPasswords } from "../../core/text.ts";
import { imageId, newWriter, thisCamera } from "../local/camera.ts";
import { runChecks } from "../maintenance/doctor.ts";
import { loadFilter } from "../photos/filter.ts";
import { futureQueue } from "../queue/fleet.ts";
import { checkPermissions } from "../queue/permission-check.ts";
import { findServer, hasPrivateRedis } from "../queue/redis/private-server.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { openStore } from "../stores/open.ts";
import { size } from "./shared/format.ts";
import { type LocalCameraOptions, withLocalCamera } from "./shared/local-camera.ts";
import { folderOf, openQueue, storeOf } from "./shared/options.ts";
import { type SourceFlags, withSource } from "./shared/source-options.ts";

type Options = LocalCameraOptions & SourceFlags & { previews?: boolean };

export const define: Define = (command, io) => {
  withSource(withLocalCamera(command))
    .description(
      "Check the photo folder (what is skipped or unreadable), the camera in --from, Redis (writing, version, persistence, eviction), the store (write, read, remove), the programs for --previews, free space and the clock, and say what to do about each fault.",
    )
    .toggle("--previews", "also check the programs that make previews", "OPTOCAM_PREVIEWS")
    .example("optocam doctor ~/photos --to /mnt/nas/photos", "Check a camera before scheduling it")
    .action(async (given: string | undefined, options: Options) => {
      if (await ranSupervised(options.to)) return;
      const { from, anyHostKey } = options;
      const found = await runChecks({
        folder: folderOf(given),
        filter: await loadFilter(options),
        size,
        source: from === undefined ? undefined : { from, anyHostKey },
        usesStore: from === undefined || options.to !== undefined,
        previews: options.previews ?? false,
        isRedisPrivate: !options.redis,
        async connect() {
          if (options.redis === undefined && !hasPrivateRedis()) return void findServer();
          return futureQueue(await openQueue(options, io), await thisCamera(options.camera));
        },
        async checkPermissions(queue) {
          const camera = await thisCamera(options.camera);
          await checkPermissions(queue, imageId(camera, ".optocam-doctor"));
        },
        async openStore(folder) {
          const to = storeOf(options);
          const camera = await thisCamera(options.camera);
          return openStore(to, { camera: camera.name, writer: newWriter(camera), access: "write", folder });
        },
      });
      const checks = found.map((check) => ({ ...check, detail: withoutPasswords(check.detail) }));
      await reportChecks(io, {
        checks: checks.map(({ hint, ...check }) => ({ ...check, advice: hint ? [hint] : [] })),
        fields: { checks },
      });
    });
};
