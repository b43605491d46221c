// Adds each argument as a post: node produce.js "loving this" "late again"
import { createClient } from "redis";

const redis = await createClient({ url: process.env.MOODWIRE_REDIS }).connect();
for (const text of process.argv.slice(2)) {
  await redis.xAdd("moodwire:{main}:tweets", "*", { text });
}
await redis.close();
