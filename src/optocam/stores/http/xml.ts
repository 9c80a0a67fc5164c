import { StringDecoder } from "node:string_decoder";
import sax from "sax";

/** The text of each element, by its name without a namespace prefix. An empty element gives "". */
export type Fields = Record<string, string | undefined>;

export class BadXml extends Error {}

/** Reads XML as it arrives, in flat memory. Each `item` element goes to `take`; `end` gives the rest. */
export function xmlReader(item: string, take: (fields: Fields) => unknown) {
  const parser = sax.parser(true);
  const decoder = new StringDecoder();
  const outside: Fields = Object.create(null);
  const ready: Fields[] = [];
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
    end(): Fields {
      parser.close();
      return outside;
    },
  };
}

/** The fields of a short answer. Error pages are often not XML at all. */
export async function fieldsOf(body: Buffer): Promise<Fields> {
  const reader = xmlReader("", () => {});
  return reader
    .write(body)
    .then(reader.end)
    .catch(() => ({}));
}
