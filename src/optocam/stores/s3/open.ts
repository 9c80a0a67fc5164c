import { settingsOf } from "../../../core/settings.ts";
import type { Store, StoreOptions } from "../store.ts";
import { S3Client } from "./client.ts";
import { readProfile } from "./profile.ts";
import { s3Settings } from "./settings.ts";
import { S3Store } from "./store.ts";

export async function open(to: string, options: StoreOptions): Promise<Store> {
  const env = settingsOf("optocam");
  return new S3Store(new S3Client(s3Settings(to, env, await readProfile(env))), options);
}
