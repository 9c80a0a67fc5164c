// The shell program that runs on the camera, and the requests that it reads. It writes no file there.
// It keeps to two builds of BusyBox: Buildroot's, which has no `stat` and no `find -printf`, and Debian's, which has no `nice`.
import { shellWord } from "../../../core/text.ts";

/** `ls` may print a question mark for anything but plain ASCII, so any other name goes before its line, in hex. */
const LIST_ODD_NAME = `echo "x$(printf %s "$2" | od -An -v -tx1 | tr -d " \\n") $(ls $1 --full-time "$2" | head -n 1)"`;

/** The line between the listing by change time and the one by date. */
export const BY_DATE = "by date";

/**
 * Each reply is a body of any bytes, the mark, and a line of status. The mark is random, so no photo holds it.
 * `send` hashes a file while it sends it, which reads the card once and never leaves the link idle.
 * `find` has no parentheses, since BusyBox 1.35 silently drops an `-exec … +` inside them.
 */
const SCRIPT = `mark=$1 folder=$2
export LC_ALL=C TZ=UTC0
exec 3>&1
renice 15 -p $$ >/dev/null 2>&1
for program in date find head ls od sha256sum tail tr; do
  type $program >/dev/null 2>&1 || { echo "$program: not found" >&2; exit 127; }
done
reply() { printf "%s%s\\n" "$mark" "$1"; }
files() {
  find . -name ".?*" -prune -o -type f -path "*[! -~]*" -exec sh -c '${LIST_ODD_NAME}' sh $1 {} \\; \\
    -o -type f -exec ls $1 --full-time {} + 2>&1
}
list() {
  cd "$folder" 2>/dev/null || { reply missing; return; }
  now=$(date +%s)
  changes=$(files -lndc)
  sum=$(printf %s "$changes" | sha256sum)
  sum=\${sum%% *}
  [ "$sum" = "$1" ] || { printf "%s\\n${BY_DATE}\\n" "$changes"; files -lnd; }
  reply "$now $sum"
}
send() {
  file=$(printf "./%b/" "$2")
  file=\${file%/}
  [ -f "$file" ] || { reply missing; return; }
  reply "$({ [ $1 = none ] || tail -c +$1 "$file" >&3 & sha256sum <"$file"; wait; } 2>&1 | tr "\\n" " ")"
}
reply ready
list "$3"
while read -r request first second; do
  case $request in list) list "$first" ;; send) send "$first" "$second" ;; esac </dev/null
done`;

/** The command also asks for the first listing, which saves a round trip. `/~/a` is `a` in the home folder. */
export function startCommand(mark: string, folder: string, knownDigest = ""): string {
  const [, inHome] = /^\/~(\/.*|)$/.exec(folder) ?? [];
  const path = inHome === undefined ? shellWord(folder) : `"$HOME"${inHome && shellWord(inHome)}`;
  return `exec sh -c ${shellWord(SCRIPT)} optocam ${mark} ${path} ${shellWord(knownDigest)}`;
}

/** A name travels as data that no shell parses, with octal escapes for `printf %b`. */
const escapeName = (name: string) =>
  Buffer.from(name)
    .toString("latin1")
    .replace(/[^\w./]/g, (byte) => `\\0${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);

export const listRequest = (knownDigest = "") => `list ${knownDigest}\n`;
export const readRequest = (name: string, offset: number) => `send ${offset + 1} ${escapeName(name)}\n`;
export const hashRequest = (name: string) => `send none ${escapeName(name)}\n`;
