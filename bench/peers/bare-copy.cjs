// The least that Node can do for the same promises, with no queue: hash, write, fsync, link, and sync the folder.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { promisify } = require("node:util");

const [folder, store] = process.argv.slice(2);
const [open, write, fsync, close, link, unlink] = ["open", "write", "fsync", "close", "link", "unlink"].map(
  (name) => promisify(fs[name]),
);
const names = fs.readdirSync(folder).values();

async function copier() {
  const buffer = Buffer.allocUnsafeSlow(4_000_000);
  for (const name of names) {
    const source = fs.openSync(`${folder}/${name}`);
    const photo = buffer.subarray(0, fs.readSync(source, buffer));
    fs.closeSync(source);
    createHash("sha256").update(photo).digest();
    const fd = await open(`${store}/.${name}`, "wx");
    await write(fd, photo);
    await fsync(fd);
    await close(fd);
    await link(`${store}/.${name}`, `${store}/${name}`);
    await unlink(`${store}/.${name}`);
  }
}

void Promise.all(Array.from({ length: 16 }, copier)).then(() => fs.fsyncSync(fs.openSync(store)));
