// Each export here becomes a method of the object that `connect` gives. An operation is a function of a
// `RequestContext` and the method's arguments, which returns the fields of its command's JSON.
// Commands import an operation from its own file, so that they load no other.
export { apply, diff } from "./apply.ts";
export { autoeq } from "./autoeq.ts";
export { backup } from "./backup.ts";
export { compare } from "./compare.ts";
export { bootloader, reset } from "./device.ts";
export { exportPreset as export } from "./export.ts";
export { get } from "./get.ts";
export { health } from "./health.ts";
export { meters, status } from "./readings.ts";
export { restore } from "./restore.ts";
export { set, undo } from "./set.ts";
export { deleteSlot as delete, presets, rename, save, startup } from "./slots.ts";
