import type { Output } from "../../cli/output.ts";
import { findImages, habitsOf } from "../queue/catalog.ts";
import type { Member } from "../queue/fleet.ts";
import { type FleetOptions, openFleet, pickImage } from "./cameras.ts";

/** An image in the index, and how long to cache it: as asked, or else as its camera's worker does. */
export async function openImage(text: string, options: FleetOptions & { cacheTtl?: number }, io: Output) {
  const { cameras } = await openFleet(options, io);
  const find = async (member: Member, imageId: string) => (await findImages(member, [imageId])).get(imageId);
  const { member, found: image } = await pickImage(cameras, text, find, {
    what: "stored photo",
    see: "optocam ls",
  });
  const habits = await habitsOf(member, {});
  return { member, image, cacheMs: Math.round(options.cacheTtl ?? habits.cacheMs), lastStore: habits.store };
}
