import { StringDecoder } from "node:string_decoder";
import sax from "sax";
import { notFromStore } from "./faults.ts";
import type { HttpReply, HttpRequest } from "./messages.ts";

/** The text of each element, by its name without a namespace prefix. An empty element gives "". */
export type XmlFields = Record<string, string | undefined>;

class BadXml extends Error {}

/** Reads XML as it arrives, in constant memory. Each `item` element goes to `take`; `end` gives the rest. */
export function xmlReader(item: string, take: (fields: XmlFields) => unknown) {
  const parser = sax.parser(true);
  const decoder = new StringDecoder();
  const outside: XmlFields = Object.create(null);
  const ready: XmlFields[] = [];
  let fields = outside;
  let text = "";
  const local = (name: string) => name.slice(name.indexOf(":") + 1);
  parser.onerror = (error) => {
    throw new BadXml(error.message.split("\n")[0]);
  };
  parser.onopentag = ({ name }) => {
    if (local(name) === item) fields = Object.create(null);
    text = "";
  };
  parser.ontext = parser.oncdata = (more) => {
    text += more;
  };
  parser.onclosetag = (name) => {
    fields[local(name)] ||= text;
    text = "";
    if (local(name) !== item) return;
    ready.push(fields);
    fields = outside;
  };
  return {
    async write(chunk: Buffer): Promise<void> {
      parser.write(decoder.write(chunk));
      for (const found of ready.splice(0)) await take(found);
    },
    end(): XmlFields {
      parser.close();
      return outside;
    },
  };
}

/** Runs a request whose answer is a list in XML. Gives the fields outside the items. */
export async function readXml(
  label: string,
  item: string,
  take: (fields: XmlFields) => unknown,
  ask: (sink: HttpRequest["sink"]) => Promise<HttpReply>,
): Promise<{ reply: HttpReply; rest: XmlFields }> {
  const reader = xmlReader(item, take);
  try {
    return { reply: await ask(() => reader.write), rest: reader.end() };
  } catch (error) {
    throw error instanceof BadXml ? notFromStore(label, "a list of files") : error;
  }
}

/** The fields of a short answer. Error pages are often not XML at all. */
export async function fieldsOf(body: Buffer): Promise<XmlFields> {
  const reader = xmlReader("", () => {});
  return reader
    .write(body)
    .then(reader.end)
    .catch(() => ({}));
}
