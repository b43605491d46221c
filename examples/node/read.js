// Prints each result as a consumer group, so that a restart misses none: node read.js
// It reads plain results. Have the pipeline write only those: moodwire init --results plain
import { createClient } from "redis";

const [key, group, consumer] = ["moodwire:{main}:results", "node-app", "reader"];
const redis = await createClient({ url: process.env.MOODWIRE_REDIS }).connect();
await redis.xGroupCreate(key, group, "0", { MKSTREAM: true }).catch((error) => {
  if (!error.message.startsWith("BUSYGROUP")) throw error;
});

// "0" gives what this consumer has read and not acknowledged, and ">" what is new.
let position = "0";
while (true) {
  const reply = await redis.xReadGroup(group, consumer, { key, id: position }, { COUNT: 100, BLOCK: 1000 });
  const entries = reply?.[0].messages ?? [];
  if (entries.length === 0) position = ">";
  for (const { id, message } of entries) {
    if (message.packed) throw new Error("This result is packed. Run: moodwire init --results plain");
    console.log(JSON.stringify({ key: message.key, label: message.label, text: message.text }));
    await redis.xAck(key, group, id);
  }
}
