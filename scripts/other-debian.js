// Unpacks programs of another Debian release or processor, with all that they need, for tests.
// apt gets a state of its own, so nothing on this machine changes. Each run gives a folder for the PATH.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";

const output = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();
const NATIVE = output("dpkg", "--print-architecture");

/** Debian's Node loads some of its own modules by absolute path, which qemu looks up in the unpacked tree. */
const node = (qemu) => (root, wrapper) =>
  `exec "${qemu(root)}" -L "${root}" "${root}/usr/bin/node" --require "${wrapper}.cjs" "$@"`;

/** Runs a program with the C library that it was built for. Redis chooses its job by the name that it is called. */
const withOwnLibraries = (program) => (root) => {
  const libraries = `${root}/usr/lib/${machine()}-linux-gnu`;
  return `exec "${libraries}"/ld-linux-*.so.* --library-path "${libraries}" "${root}/usr/bin/${program}" "$@"`;
};

const redisFrom = (name) => ({
  suite: "trixie",
  architecture: NATIVE,
  packages: [`${name}-server`],
  programs: Object.fromEntries(
    ["server", "cli", "check-aof"].map((part) => [`redis-${part}`, withOwnLibraries(`${name}-${part}`)]),
  ),
});

const SETS = {
  "node-arm32": {
    suite: "trixie",
    architecture: "armhf",
    packages: ["nodejs"],
    programs: { node: node(() => "qemu-arm") },
  },
  "node-newer": {
    suite: "forky",
    architecture: NATIVE,
    // An older qemu cannot set a serial port's speed.
    packages: ["nodejs", "qemu-user"],
    programs: { node: node((root) => `${root}/usr/bin/qemu-${machine()}`) },
  },
  redis: redisFrom("redis"),
  valkey: redisFrom("valkey"),
};

function unpack({ suite, architecture, packages }, folder) {
  const apt = join(folder, "apt");
  for (const part of ["lists/partial", "archives/partial"]) mkdirSync(join(apt, part), { recursive: true });
  // The mirror is the one that this machine uses.
  const [mirror] = output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split(
    "\n",
  );
  const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
  writeFileSync(join(apt, "sources.list"), `deb [signed-by=${keyring}] ${mirror} ${suite} main\n`);
  writeFileSync(join(apt, "status"), "");
  const options = Object.entries({
    "APT::Architecture": architecture,
    "APT::Architectures": architecture,
    "APT::Sandbox::User": "root",
    "Dir::State": apt,
    "Dir::State::status": join(apt, "status"),
    "Dir::Cache": apt,
    "Dir::Etc::SourceList": join(apt, "sources.list"),
    "Dir::Etc::SourceParts": "-",
  }).flatMap(([name, value]) => ["-o", `${name}=${value}`]);
  const run = (program, ...args) => execFileSync(program, args, { stdio: [0, 2, 2] });
  run("apt-get", ...options, "-qq", "--error-on=any", "update");
  run("apt-get", ...options, "-qq", "install", "--download-only", "--no-install-recommends", ...packages);
  run(
    "sh",
    "-ec",
    'for deb in "$0"/archives/*.deb; do dpkg -x "$deb" "$1"; done; ln -sfn usr/lib "$1/lib"',
    apt,
    join(folder, "root"),
  );
  rmSync(apt, { recursive: true });
}

const name = process.argv[2];
const set = SETS[name];
if (!set) throw new Error(`Name one of: ${Object.keys(SETS).join(", ")}`);
const folder = join(import.meta.dirname, "../node_modules/.cache/debian", name);
const bin = join(folder, "bin");
if (!existsSync(bin)) {
  rmSync(folder, { recursive: true, force: true });
  unpack(set, folder);
  mkdirSync(bin);
}
for (const [program, command] of Object.entries(set.programs)) {
  const wrapper = join(bin, program);
  writeFileSync(wrapper, `#!/bin/sh\n${command(join(folder, "root"), wrapper)}\n`, { mode: 0o755 });
}
// An owner is started with process.execPath, which must therefore be the wrapper.
if (set.programs.node)
  writeFileSync(join(bin, "node.cjs"), 'process.execPath = __filename.slice(0, -".cjs".length);\n');
console.log(bin);
