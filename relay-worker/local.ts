// Runs the Worker on workerd, on loopback, with no account and no build step:
//
//   RELAY_SECRET=… scripts/node node relay-worker/local.ts [--port N] [--persist DIR]
//
//   --port N               0 picks a free port
//   --persist DIR          keep the objects' storage there
//   --script FILE          run this module in the Worker's place
//   --until-stdin-closes   end with the process that holds the other end of stdin

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Miniflare } from "miniflare";
import { bundleWorker } from "./bundle.ts";

interface WranglerConfig {
  name: string;
  compatibility_date: string;
  compatibility_flags?: string[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
  exports: Record<string, { type: "durable-object"; storage: "sqlite" }>;
}

const { values: flags } = parseArgs({
  options: {
    port: { type: "string", default: "8787" },
    persist: { type: "string" },
    script: { type: "string" },
    "until-stdin-closes": { type: "boolean" },
  },
});

// Loading wrangler to read its config would double the time to start.
const jsonc = await readFile(join(import.meta.dirname, "../wrangler.jsonc"), "utf8");
const config: WranglerConfig = JSON.parse(jsonc.replace(/^\s*\/\/.*$/gm, ""));

const objects = config.durable_objects.bindings.map(
  ({ name, class_name }) => [name, { type: "durable-object", worker: config.name, exportName: class_name }] as const,
);
const secret = { type: "text", value: process.env.RELAY_SECRET ?? "" } as const;
const contents = flags.script ? await readFile(flags.script, "utf8") : await bundleWorker();

const miniflare = new Miniflare({
  host: "127.0.0.1",
  port: Number(flags.port),
  cf: false,
  logRequests: false, // They would show tokens.
  resourcePersistencePath: flags.persist,
  workers: [
    {
      config: {
        name: config.name,
        compatibilityDate: config.compatibility_date,
        compatibilityFlags: config.compatibility_flags,
        manifest: { mainModule: "worker.js", modules: { "worker.js": { type: "esm", contents } } },
        ...(!flags.script && {
          env: { ...Object.fromEntries(objects), RELAY_SECRET: secret },
          exports: config.exports,
        }),
      },
    },
  ],
});

console.log(`Relay: ${(await miniflare.ready).origin}`);

if (flags["until-stdin-closes"]) {
  process.stdin.on("end", () => miniflare.dispose()).resume();
}
