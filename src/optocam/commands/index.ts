import type { Tool } from "../../cli/program.ts";

export const optocam: Tool = {
  name: "optocam",
  summary: "move an Optocam Zero's photos to a central store",
  description:
    "Move a camera's photos through a Redis Stream to a central store without losing one, and see and mend work that is stuck.",
  examples: [["optocam sync ~/photos --to /mnt/nas/photos", "Store every finished photo, then exit"]],
  groups: {
    "Move photos": [["sync", "store every finished photo, then exit", () => import("./sync.ts")]],
  },
};
