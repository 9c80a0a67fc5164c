// Finding out whether a server honours `If-None-Match: *`. One that ignores it answers the same until a name is taken.
import { setTimeout as sleep } from "node:timers/promises";
import type { HttpReply } from "../http/messages.ts";
import { fieldsOf } from "../http/xml.ts";
import { contentOf, type Transfer } from "../store.ts";
import type { S3Client } from "./client.ts";
import { MultipartUpload } from "./multipart.ts";

export const IF_FREE = { "if-none-match": "*" };
/** The content of the marker and of the condition file. */
export const OWN_TEXT = contentOf(Buffer.from('{"format":1}\n'));
/** R2 and Google allow one write a second to a key, and refuse the next as too frequent. */
const REWRITE_MS = 1100;

/** Stays in each camera's folder, so that one request finds its name taken. */
const conditionFile = (camera: string) => `${camera}/.optocam-condition`;

/** MinIO once answered 304. */
export const isTaken = ({ status }: HttpReply) => status === 412 || status === 304;

export const refusesCondition = async ({ status, body }: HttpReply) =>
  status === 501 ||
  /^(NotImplemented|InvalidArgument|InvalidRequest)$/.test((await fieldsOf(body)).Code ?? "");

export async function honoursOnPut(
  client: S3Client,
  camera: string,
  isNewStore: boolean,
  transfer: Transfer,
) {
  const key = conditionFile(camera);
  const put = () => client.send({ method: "PUT", key, headers: IF_FREE, body: OWN_TEXT }, transfer);
  let reply = await put();
  if (reply.ok && isNewStore) {
    reply = await put();
    if (reply.status === 429 || reply.status === 503) reply = await sleep(REWRITE_MS).then(put);
  }
  if (isTaken(reply)) return true;
  if (reply.ok || (await refusesCondition(reply))) return false;
  throw await client.fault(reply, `PUT ${key}`, "store");
}

/** The same for joining parts. Call it after `honoursOnPut`, which makes the file. */
export async function honoursOnJoin(client: S3Client, camera: string, { signal, onProgress }: Transfer) {
  const transfer = { signal, onProgress: () => onProgress(0) };
  const upload = await MultipartUpload.begin(client, conditionFile(camera), {}, transfer);
  try {
    await upload.send(OWN_TEXT, transfer);
    return isTaken(await upload.complete(IF_FREE, transfer));
  } finally {
    await upload.abort(transfer).catch(() => {});
  }
}
