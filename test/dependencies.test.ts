import { expect, it } from "vitest";
import manifest from "../package.json" with { type: "json" };

it("installs only what cannot be bundled: any other library belongs in devDependencies", () => {
  // These have native code. The example backends in contrib/ import serialport itself.
  expect(Object.keys(manifest.dependencies)).toEqual(["@serialport/bindings-cpp", "serialport", "usb"]);
});
