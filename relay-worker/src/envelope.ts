// What the Worker has established about a request, on its way to the machine's object. It travels
// in the URL, which the Worker writes from scratch, and not among the caller's headers.

import type { Identity } from "./frame.ts";

export type Envelope = { generation: number } & (
  | { route: "agent" }
  | { route: "mcp"; caller: Identity; deadline: number }
);

export function seal(envelope: Envelope): string {
  return `https://relay/?${encodeURIComponent(JSON.stringify(envelope))}`;
}

export function unseal(url: string): Envelope {
  return JSON.parse(decodeURIComponent(url.slice(url.indexOf("?") + 1)));
}
