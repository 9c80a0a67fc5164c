import type { Tool } from "../../cli/program.ts";

export const dspi: Tool = {
  name: "dspi",
  // DSPi Terminal's command is also called dspi.
  otherNames: ["dspi-field"],
  summary: "control and debug a WeebLabs DSPi audio processor",
  description:
    "Control and debug a WeebLabs DSPi audio processor. One background process owns the link, so commands can run at the same time, and every change is read back.",
  examples: [["dspi apply vocal --port sim --trace", "Try it with no hardware, and see every frame"]],
  groups: {
    Presets: [
      ["apply", "apply a preset and read it back", () => import("./apply.ts")],
      ["presets", "list the slots and the preset files", () => import("./presets.ts")],
      ["diff", "show what a preset file would change, or compare two", () => import("./diff.ts")],
      ["show", "draw the frequency response", () => import("./show.ts")],
      ["autoeq", "find a headphone's EQ in AutoEq, and save or apply it", () => import("./autoeq.ts")],
      ["export", "write the live state to a .dspipreset or to filter text", () => import("./export.ts")],
      ["save", "save the live state to a slot", () => import("./save.ts")],
      ["startup", "show or choose the slot that the device starts with", () => import("./startup.ts")],
      ["rename", "rename a slot", () => import("./rename.ts")],
      ["delete", "empty a slot", () => import("./delete.ts")],
      ["backup", "write every slot to a folder", () => import("./backup.ts")],
      ["restore", "write a backup to a device", () => import("./restore.ts")],
    ],
    Settings: [
      ["get", "read settings by name", () => import("./get.ts")],
      ["set", "change settings by name", () => import("./set.ts")],
      ["undo", "take back the last file apply or set", () => import("./undo.ts")],
      ["tune", "tune by ear on a full screen, or compare two EQs", () => import("./tune/index.ts")],
      ["meters", "show levels, clipping and CPU load", () => import("./meters.ts")],
    ],
    Device: [
      ["status", "show the firmware and the active preset", () => import("./status.ts")],
      ["watch", "print the device's notifications as they come", () => import("./watch.ts")],
      ["ports", "list the ports that a DSPi could be on", () => import("./ports.ts")],
      ["reset", "give the live settings their factory values", () => import("./reset.ts")],
      ["bootloader", "restart the device to take new firmware", () => import("./bootloader.ts")],
      ["uart", "switch the device's UART on or off, over USB", () => import("./uart.ts")],
    ],
    Debugging: [
      ["doctor", "find out why the device does not answer", () => import("./doctor.ts")],
      ["health", "show the lock, buffers and fault counters", () => import("./health.ts")],
      ["monitor", "watch for dropouts, for hours or weeks", () => import("./monitor/index.ts")],
      ["tone", "play a quiet test signal on each output", () => import("./tone.ts")],
      ["report", "write one file to attach to a bug report", () => import("./report.ts")],
      ["burst", "fire many requests at once, and check every answer", () => import("./burst/index.ts")],
      ["sniff", "show the frames on the link as they pass", () => import("./sniff/index.ts")],
      ["decode", "decode a capture, raw bytes or pasted hex", () => import("./decode.ts")],
      ["dissector", "print a Wireshark plugin for decode's pcapng files", () => import("./dissector.ts")],
      [
        "replay",
        "send a capture's requests again, and compare the replies",
        () => import("./replay/index.ts"),
      ],
      ["trace", "show a past request across all layers", () => import("./trace.ts")],
      ["raw", "send one command by name or number", () => import("./raw.ts")],
      ["sim", "put a simulated DSPi on a pseudo-terminal or TCP", () => import("./sim/index.ts")],
    ],
    Services: [
      ["serve", "control the device over HTTP", () => import("./serve.ts")],
      ["owner", "show, stop or run the process that owns the port", () => import("./owner/index.ts")],
    ],
  },
};
