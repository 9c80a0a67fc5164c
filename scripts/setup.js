// Installs what is missing: npm packages, then the programs named as arguments.
// Plain JavaScript without imports from npm, because it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";

const root = join(import.meta.dirname, "..");

/** Each program with its Debian package, its Homebrew formula, and the service that Debian starts for it. */
const PROGRAMS = {
  "redis-server": { apt: "redis-server", brew: "redis", service: "redis-server" },
  socat: { apt: "socat", brew: "socat" },
  curl: { apt: "curl", brew: "curl" },
  openssl: { apt: "openssl", brew: "openssl" },
  ssh: { apt: "openssh-client", brew: "openssh" },
  dropbear: { apt: "dropbear-bin" },
  busybox: { apt: "busybox" },
  rclone: { apt: "rclone", brew: "rclone" },
  ser2net: { apt: "ser2net", brew: "ser2net", service: "ser2net" },
  zsh: { apt: "zsh", brew: "zsh" },
  fish: { apt: "fish", brew: "fish" },
  fusermount3: { apt: "fuse3" },
  tmux: { apt: "tmux", brew: "tmux" },
  jq: { apt: "jq", brew: "jq" },
  rsync: { apt: "rsync", brew: "rsync" },
  time: { apt: "time" },
  faketime: { apt: "faketime" },
  strace: { apt: "strace" },
  vmtouch: { apt: "vmtouch" },
  "qemu-arm": { apt: "qemu-user" },
  djpeg: { apt: "libjpeg-turbo-progs", brew: "jpeg-turbo" },
  luacheck: { apt: "lua-check", brew: "luacheck" },
  tshark: { apt: "tshark", brew: "wireshark" },
  "sigrok-cli": { apt: "sigrok-cli", brew: "sigrok-cli" },
  mandoc: { apt: "mandoc", brew: "mandoc" },
};

const GROUPS = {
  "--for-bench": [
    "redis-server",
    "socat",
    "curl",
    "djpeg",
    "ssh",
    "rclone",
    "rsync",
    "strace",
    "time",
    "vmtouch",
    "dropbear",
    "busybox",
  ],
  "--for-tests": ["redis-server", "socat", "curl", "djpeg", "openssl", "ssh"],
  "--for-integration": [
    "redis-server",
    "socat",
    "curl",
    "djpeg",
    "mandoc",
    "ser2net",
    "tshark",
    "sigrok-cli",
    "jq",
    "tmux",
    "fusermount3",
    "zsh",
    "fish",
    "openssl",
    "ssh",
    "rclone",
    "strace",
    "dropbear",
    "busybox",
    "faketime",
  ],
};

/** Installing these would start daemons and bring disk tools along, so they are only unpacked. */
const SERVERS =
  "nginx libnginx-mod-http-dav-ext apache2-bin libaprutil1 radosgw ceph-mon ceph-osd ceph-base ceph-common prometheus openssh-server openssh-sftp-server libnss-wrapper";
const UNPACKED = join(root, "node_modules/.cache/servers");

const searchPath = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/sbin"];
const isInstalled = (program) => searchPath.some((folder) => existsSync(join(folder, program)));
const say = (text) => console.error(`setup: ${text}`);
// Output goes to stderr so that `npm pack --json` and the like stay readable.
const succeeds = ([program, ...args]) =>
  spawnSync(program, args, { cwd: root, stdio: [0, 2, 2] }).status === 0;

const asRoot = process.getuid() === 0 ? [] : ["sudo", ...(process.stdin.isTTY ? [] : ["--non-interactive"])];

function giveUp(reason, command) {
  say(`${reason} Run this, then try again:\n\n  ${command}\n`);
  process.exit(1);
}

function installPackages() {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const names = Object.keys({ ...dependencies, ...devDependencies });
  if (names.every((name) => statSync(join(root, "node_modules", name), { throwIfNoEntry: false }))) return;
  say("installing npm packages");
  // `npm install --global <git URL>` passes its own settings down to this script.
  const local = ["--global=false", "--location=project", `--prefix=${root}`, "--dry-run=false"];
  if (!succeeds(["npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", ...local])) {
    giveUp("npm could not install the packages.", "npm ci");
  }
}

function installWithApt(missing) {
  const packages = [...new Set(missing.flatMap((program) => PROGRAMS[program].apt))];
  const services = missing.flatMap((program) => PROGRAMS[program].service ?? []);
  const steps = [
    "apt-get update -qq",
    `DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ${packages.join(" ")}`,
    ...services.map((name) => `update-rc.d ${name} disable && invoke-rc.d ${name} stop`),
  ].join(" && ");
  say(`installing ${packages.join(", ")} with apt${services.length ? ", with no service left running" : ""}`);
  if (!succeeds([...asRoot, "sh", "-c", steps])) {
    giveUp(`${missing.join(", ")} could not be installed from here.`, `sudo sh -c '${steps}'`);
  }
}

function installWithHomebrew(missing) {
  const formulae = [...new Set(missing.flatMap((program) => PROGRAMS[program].brew ?? []))];
  const linuxOnly = missing.filter((program) => !PROGRAMS[program].brew);
  if (linuxOnly.length > 0)
    giveUp(`Homebrew has no ${linuxOnly.join(", ")}: these tests need Debian.`, "npm test");
  say(`installing ${formulae.join(", ")} with Homebrew`);
  if (!succeeds(["brew", "install", ...formulae]))
    giveUp("Homebrew failed.", `brew install ${formulae.join(" ")}`);
}

function unpackServers() {
  const done = join(UNPACKED, "complete");
  if (existsSync(done) && readFileSync(done, "utf8").trim() === SERVERS) return;
  if (!isInstalled("apt-get")) giveUp("The servers come from Debian: these tests need it.", "npm test");
  say(`unpacking ${SERVERS} into ${UNPACKED}`);
  // Without root, the package lists that are here may do.
  succeeds([...asRoot, "apt-get", "update", "-qq"]);
  const steps = `set -e; mkdir -p "$0/debs"; cd "$0/debs"
    needed=$(apt-get install --simulate --no-install-recommends ${SERVERS} | awk '/^Inst/ {print $2}')
    apt-get download -qq -o APT::Sandbox::User=root ${SERVERS} $needed
    for deb in *.deb; do dpkg -x "$deb" ..; done
    cd ..; rm -r debs; echo ${SERVERS} > complete`;
  if (!succeeds(["sh", "-c", steps, UNPACKED])) giveUp("apt could not fetch them.", "sudo apt-get update");
}

installPackages();
const wanted = process.argv.slice(2).flatMap((name) => GROUPS[name] ?? name);
const missing = wanted.filter((program) => !isInstalled(program));
if (missing.length > 0) {
  if (isInstalled("apt-get")) installWithApt(missing);
  else if (isInstalled("brew")) installWithHomebrew(missing);
  else giveUp("Neither apt nor Homebrew is here.", `<your package manager> install ${missing.join(" ")}`);
}
if (process.argv.some((name) => name === "--for-integration" || name === "--for-bench")) unpackServers();
