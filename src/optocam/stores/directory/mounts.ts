import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../../core/errno.ts";
import { isWithin } from "../../photos/scan.ts";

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

/** The kernel's limit, which ends a loop of links. */
const MOST_LINKS = 40;

/**
 * Whether another machine or program serves `path`. Undefined where there is no mount table to say.
 * Links are followed one name at a time, since `realpath` would wait for ever on a frozen mount.
 */
export function isOnRemoteMount(
  path: string,
  mounted = readMounts("/proc/self/mounts"),
): boolean | undefined {
  if (mounted.length === 0) return undefined;
  const remote = mounted.filter(({ type }) => /^(nfs|cifs|smb|fuse|9p|ceph|autofs)/.test(type));
  const names = path.split("/");
  let reached = "/";
  let links = 0;
  for (let name = names.shift(); name !== undefined && links <= MOST_LINKS; name = names.shift()) {
    const next = join(reached, name);
    if (remote.some(({ point }) => isWithin(point, next))) return true;
    const target = unless(["EINVAL", "ENOENT", "ENOTDIR", "EACCES", "ENAMETOOLONG"], () =>
      readlinkSync(next),
    );
    if (target === undefined) reached = next;
    else {
      links++;
      if (target.startsWith("/")) reached = "/";
      names.unshift(...target.split("/"));
    }
  }
  return false;
}
