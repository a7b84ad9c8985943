// Watches both ends of an event stream from the Worker, which outlives the machine's object.

import type { Failure } from "./failure.ts";
import { MAX_CHUNK } from "./frame.ts";

/** The runtime may learn of a hang-up only when it writes, so a quiet stream gets comments. */
const QUIET_MS = 1000;
const LINE_FEED = 0x0a;

/** Passes events on, and adds `reset` as the last if the object dies under them. */
export function watchEvents(events: ReadableStream<Uint8Array>, reset: () => Failure): ReadableStream<Uint8Array> {
  const reader = events.getReader({ mode: "byob" });
  let betweenLines = true;
  let comments: number | null = null;
  return new ReadableStream({
    async pull(controller) {
      if (betweenLines) comments = setInterval(() => controller.enqueue(new TextEncoder().encode(":\n")), QUIET_MS);
      const next = await reader.read(new Uint8Array(MAX_CHUNK)).catch(() => undefined);
      clearInterval(comments);
      if (next && !next.done) {
        betweenLines = next.value.at(-1) === LINE_FEED;
        controller.enqueue(next.value);
      } else {
        if (!next) controller.enqueue(reset().toEvent());
        controller.close();
      }
    },
    cancel(reason) {
      clearInterval(comments);
      return reader.cancel(reason);
    },
  });
}
