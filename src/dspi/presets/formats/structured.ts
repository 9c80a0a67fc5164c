// JSON and schemas, with failures that say where in the file the fault is.
import * as v from "valibot";
import { messageOf } from "../../../core/failure.ts";
import { badFile } from "../preset.ts";

export function parseJson(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? `, line ${text.slice(0, Number(position)).split(/\r\n?|\n/).length}` : "";
    throw badFile(name + line, `this is not valid JSON (${messageOf(error).replace(/\s+/g, " ")})`);
  }
}

export function checked<Schema extends v.GenericSchema>(schema: Schema, value: unknown, where: string) {
  const { success, output, issues } = v.safeParse(schema, value, { abortEarly: true });
  if (success) return output;
  const path = issues[0].path?.map(({ key }) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
  throw badFile(
    path ? `${where}, ${path.replace(/^\./, "").slice(0, 120)}` : where,
    issues[0].message.slice(0, 120),
  );
}
