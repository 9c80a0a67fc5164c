import type { Tool } from "../../cli/program.ts";

export const dspi: Tool = {
  name: "dspi",
  summary: "control and debug a WeebLabs DSPi audio processor",
  description:
    "Control and debug a WeebLabs DSPi audio processor. One background process owns the link, so commands can run at the same time, and every change is read back.",
  examples: [["dspi apply vocal --port sim --trace", "Try it with no hardware, and see every frame"]],
  groups: {},
};
