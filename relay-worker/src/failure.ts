// What the relay says when it must answer in the agent's place.

import { MAX_BODY, PROTOCOL } from "./frame.ts";

export type Outcome = "did not run" | "may have run";

export const TOO_LARGE = `the request body is over the limit of ${MAX_BODY >> 20} MiB`;

/** Answers with JSON, marked as the relay's own so that a proxy's answer cannot be taken for it. */
export function json(status: number, body: object, headers?: Record<string, string>): Response {
  return Response.json(body, {
    status,
    headers: { "cache-control": "no-store", "tieline-protocol": String(PROTOCOL), ...headers },
  });
}

/** Turns a request away. The body is a JSON-RPC error, which MCP clients know how to show. */
export function refuse(status: number, message: string, headers?: Record<string, string>): Response {
  return json(status, rpcError(null, message), headers);
}

export function unauthorized(message: string): Response {
  return refuse(401, message, { "www-authenticate": 'Bearer realm="tieline"' });
}

/** A call that will get no reply, or no whole reply, from the agent. */
export class Failure {
  readonly #status: number;
  readonly #outcome: Outcome;
  readonly #error: object;

  /** `request` is the request's body, or the start of it. `end` is its last bytes. */
  constructor(status: number, outcome: Outcome, cause: string, request?: Uint8Array, end?: Uint8Array) {
    const advice = outcome === "may have run" ? " Check its effects before repeating it." : "";
    this.#status = status;
    this.#outcome = outcome;
    this.#error = rpcError(idOf(request, end), `The call ${outcome}: ${cause}.${advice}`, { outcome });
  }

  toResponse(): Response {
    return json(this.#status, this.#error, { "tieline-outcome": this.#outcome });
  }

  /** The last event of a stream whose status has gone out. The blank line ends a torn event. */
  toEvent(): Uint8Array {
    return new TextEncoder().encode(`\n\nevent: message\ndata: ${JSON.stringify(this.#error)}\n\n`);
  }
}

function rpcError(id: unknown, message: string, data?: object): object {
  return { jsonrpc: "2.0", id, error: { code: -32000, message, data } };
}

const TEXT = /"(?:[^"\\]|\\.){0,128}"/.source;
const ID = `"id"\\s*:\\s*(-?\\d+|${TEXT})\\s*`;
const PLAIN_FIELD = `"(?:jsonrpc|method)"\\s*:\\s*${TEXT}\\s*`;
const ID_BEFORE_PARAMS = new RegExp(`^\\s*\\{\\s*(?:${PLAIN_FIELD},\\s*){0,2}${ID},`);
const ID_AFTER_PARAMS = new RegExp(`,\\s*${ID}(?:,\\s*${PLAIN_FIELD}){0,2}\\}\\s*$`);

/** The only look that the relay takes inside a body: clients match an error to its request by id. */
function idOf(request?: Uint8Array, end?: Uint8Array): unknown {
  const [head = "", tail = ""] = [request, end].map((bytes) => new TextDecoder().decode(bytes));
  const found = ID_BEFORE_PARAMS.exec(head) ?? ID_AFTER_PARAMS.exec(tail);
  try {
    return (found?.[1] ? JSON.parse(found[1]) : JSON.parse(head).id) ?? null;
  } catch {
    return null;
  }
}
