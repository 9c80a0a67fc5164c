import type { Tool } from "../../cli/program.ts";

export const optocam: Tool = {
  name: "optocam",
  summary: "move an Optocam Zero's photos to a central store",
  description:
    "Move a camera's photos through a Redis Stream to a central store without losing one, and see and mend work that is stuck.",
  examples: [
    ["optocam sync ~/photos --to /mnt/nas/photos", "Store every finished photo, then exit"],
    ["optocam status", "See how the queue is doing"],
    ["optocam pending", "See what is stuck, and which command mends it"],
  ],
  groups: {
    "Move photos": [
      ["sync", "store every finished photo, then exit", () => import("./sync/index.ts")],
      ["work", "store photos as they are taken, without end", () => import("./work.ts")],
      ["enqueue", "queue photos without sending them", () => import("./enqueue.ts")],
    ],
    "See and mend the queue": [
      ["status", "show backlog, workers, throughput and latency", () => import("./status/index.ts")],
      ["top", "see and mend every camera on one live screen", () => import("./top/index.ts")],
      ["pending", "show what is stuck, with whom and why", () => import("./pending.ts")],
      ["reclaim", "put stuck entries back in the queue", () => import("./reclaim.ts")],
      ["dead", "list, retry or drop photos that were given up on", () => import("./dead.ts")],
      ["trace", "show what happened to one photo", () => import("./trace.ts")],
      ["metrics", "print metrics for Prometheus", () => import("./metrics/index.ts")],
    ],
    "Look after stored photos": [
      ["ls", "list the stored photos", () => import("./ls.ts")],
      ["get", "get a photo from the cache or the store", () => import("./get.ts")],
      ["view", "draw a preview in the terminal", () => import("./view.ts")],
      ["refresh", "ask a camera to send a photo again", () => import("./refresh.ts")],
      ["forget", "stop expecting photos that you deleted from the store", () => import("./forget.ts")],
      ["verify", "compare folder, index and store by content", () => import("./verify.ts")],
      ["prune", "delete photos from the card that are safely stored", () => import("./prune.ts")],
    ],
    "Set up": [
      ["doctor", "check folder, Redis, store, space and clock", () => import("./doctor.ts")],
      ["schedule", "print a crontab line or systemd units", () => import("./schedule/index.ts")],
      ["camera", "give a camera its own Redis rules, or retire it", () => import("./camera.ts")],
      ["redis", "show or stop the private Redis", () => import("./redis.ts")],
    ],
  },
};
