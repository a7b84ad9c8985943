// Which headers cross the relay. Both directions are allow-lists, so that credentials and cookies
// stay on their own side.

import type { Header } from "./frame.ts";

const TO_AGENT = /^(accept|content-type|last-event-id|user-agent|traceparent|tracestate|mcp-[\w-]+)$/;
const TO_CALLER = /^(allow|content-type|retry-after|www-authenticate|tieline-outcome|mcp-[\w-]+)$/i;

export function headersForAgent(headers: Headers): Header[] {
  return [...headers].filter(([name]) => TO_AGENT.test(name));
}

export function headersForCaller(headers: Header[]): Headers {
  return new Headers([
    ...headers.filter(([name]) => TO_CALLER.test(name)),
    ["cache-control", "no-store, no-transform"],
    // An agent's reply must never act as a page of the relay's origin.
    ["content-security-policy", "sandbox"],
    ["x-content-type-options", "nosniff"],
  ]);
}

export function isEventStream(headers: Headers): boolean {
  return headers.get("content-type")?.startsWith("text/event-stream") ?? false;
}
