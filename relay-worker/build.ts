// Writes dist/worker.js, which is all that a deployment uploads.

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { bundleWorker } from "./bundle.ts";

const dist = join(import.meta.dirname, "dist");
await mkdir(dist, { recursive: true });
await writeFile(join(dist, "worker.js"), await bundleWorker());
