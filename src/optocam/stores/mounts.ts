import { readFileSync } from "node:fs";
import { unless } from "../../cli/outcome.ts";
import { isWithin } from "../photos/scan.ts";

export interface Mount {
  point: string;
  type: string;
}

/** Reads the format that fstab and /proc/mounts share. */
export function parseMounts(text: string): Mount[] {
  return text.split("\n").flatMap((line) => {
    const [device, point, type = ""] = line.trim().split(/\s+/);
    if (device?.startsWith("#") || !point?.startsWith("/")) return [];
    const unescaped = point.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
    return [{ point: unescaped.replace(/(.)\/+$/, "$1"), type }];
  });
}

const readMounts = (path: string) =>
  parseMounts(unless(["ENOENT", "EACCES"], () => readFileSync(path, "utf8")) ?? "");

/** The fstab mount point above `path` that has nothing mounted on it. */
export function missingMount(
  path: string,
  wanted = readMounts("/etc/fstab"),
  mounted = readMounts("/proc/self/mounts"),
): string | undefined {
  if (mounted.length === 0) return undefined;
  const isMounted = (point: string) => point === "/" || mounted.some((mount) => mount.point === point);
  return wanted.find(({ point }) => isWithin(point, path) && !isMounted(point))?.point;
}

/** Whether another machine or program serves `path`. Undefined where there is no mount table to say. */
export function isOnRemoteMount(path: string): boolean | undefined {
  const mounted = readMounts("/proc/self/mounts");
  const isRemote = ({ type }: Mount) => /^(nfs|cifs|smb|fuse|9p|ceph|autofs)/.test(type);
  return mounted.length === 0
    ? undefined
    : mounted.some((mount) => isRemote(mount) && isWithin(mount.point, path));
}
