// The Worker: routes a request, checks its credential, and only then involves an object.

import { discardBody } from "./body.ts";
import { type Claims, DEFAULT_MACHINE, Keyring, MACHINE_NAME } from "./credential.ts";
import { seal } from "./envelope.ts";
import { watchEvents } from "./events.ts";
import { Failure, json, refuse, TOO_LARGE, unauthorized } from "./failure.ts";
import { MAX_BODY, MAX_CHUNK } from "./frame.ts";
import { isEventStream } from "./headers.ts";
import { roster } from "./roster.ts";
import { serveSite } from "./site.ts";

export { Relay } from "./relay.ts";
export { Roster } from "./roster.ts";

/** The time from a call's arrival to its answer. ChatGPT gives up near 60 s. */
const BUDGET_MS = 50_000;

const ROUTE = new RegExp(`^(?:/m/(${MACHINE_NAME})(?=/|$))?/?(.*)$`);
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
/** Hosted clients may name themselves in Origin, though they call from servers. */
const CLIENT_ORIGINS = ["https://chatgpt.com", "https://claude.ai"];

interface Machine {
  name: string;
  keyring: Keyring;
  id: DurableObjectId;
}

export default {
  async fetch(request, env): Promise<Response> {
    const url = new URL(request.url);
    const [, name = DEFAULT_MACHINE, route = ""] = ROUTE.exec(url.pathname) ?? [];
    if (route !== "mcp" && route !== "agent" && route !== "health") return serveSite(request, route);

    if (url.protocol !== "https:" && !LOOPBACK.test(url.hostname)) return refuse(403, "Use https:// with this relay.");
    const keyring = await openKeyring(env.RELAY_SECRET ?? "");
    if (!keyring) {
      const fault = env.RELAY_SECRET ? "is malformed" : "is not set";
      const remedy = "tieline relay secret | npx wrangler secret put RELAY_SECRET";
      return refuse(500, `The relay's RELAY_SECRET ${fault}. Set it with: ${remedy}`);
    }
    // A new secret gets new objects, so that nothing recorded under the old one binds it.
    const machine = { name, keyring, id: env.RELAY.idFromName(`${keyring.fingerprint}/${name}`) };

    try {
      switch (route) {
        case "mcp":
          return await serveMcp(request, env, url, machine);
        case "agent":
          return await serveAgent(request, env, machine);
        case "health":
          return json(200, { online: await roster(env).isOnline(machine.id.toString()) });
      }
    } catch (error) {
      console.error(error);
      return refuse(503, "The relay is restarting or over its quota. Try again shortly.");
    }
  },
} satisfies ExportedHandler<Cloudflare.Env>;

/** Importing keys costs more than the rest of a call, so the isolate keeps them. */
let opened: { secret: string; keyring: Keyring | undefined } | undefined;

async function openKeyring(secret: string): Promise<Keyring | undefined> {
  if (opened?.secret !== secret) opened = { secret, keyring: await Keyring.open(secret) };
  return opened.keyring;
}

async function serveAgent(request: Request, env: Cloudflare.Env, machine: Machine): Promise<Response> {
  const subject = await machine.keyring.verifyPass(bearer(request) ?? "");
  if (subject?.machine !== machine.name) {
    return unauthorized(
      "The relay does not accept this machine key. Give both the same secret: run " +
        "`tieline relay secret | npx wrangler secret put RELAY_SECRET`, then `tieline relay connect URL`.",
    );
  }
  return env.RELAY.get(machine.id).fetch(seal({ route: "agent", generation: subject.generation }), request);
}

async function serveMcp(request: Request, env: Cloudflare.Env, url: URL, machine: Machine): Promise<Response> {
  const deadline = Date.now() + BUDGET_MS;
  const { method, headers, signal } = request;
  const origin = headers.get("origin");
  if (origin && origin !== url.origin && !CLIENT_ORIGINS.includes(origin)) {
    return refuse(403, "Pages of another origin may not call this relay.");
  }
  const claims = await authenticate(bearer(request) ?? url.searchParams.get("token"), machine);
  if (claims instanceof Response) return discardBody(request, claims);

  const length = Number(headers.get("content-length") ?? Number.NaN);
  if (length > MAX_BODY) return discardBody(request, new Failure(413, "did not run", TOO_LARGE).toResponse());
  const small = request.body && length <= MAX_CHUNK ? await request.bytes() : undefined;

  const { id, readOnly, generation } = claims;
  const caller = { kind: "token", id, readOnly, addr: headers.get("cf-connecting-ip") ?? "" };
  const target = seal({ route: "mcp", generation, caller, deadline });
  const reset = () => new Failure(502, "may have run", "the relay was reset", small);
  try {
    const body = small ?? request.body;
    const response = await env.RELAY.get(machine.id).fetch(target, { method, headers, body, signal });
    const streaming = isEventStream(response.headers) && !response.headers.has("content-length");
    return streaming && response.body ? new Response(watchEvents(response.body, reset), response) : response;
  } catch {
    return reset().toResponse();
  }
}

async function authenticate(token: string | null, machine: Machine): Promise<Claims | Response> {
  if (!token)
    return unauthorized("No token. Send it as `Authorization: Bearer TOKEN`, or add ?token=TOKEN to the URL.");
  const claims = await machine.keyring.verifyToken(token);
  if (!claims) return unauthorized("The token is not one of this relay's caller tokens. Copy the connector URL again.");
  if (claims.machine !== machine.name) {
    return unauthorized(`The token belongs to another machine. Use it at /m/${claims.machine}/mcp.`);
  }
  if (claims.expires !== 0 && claims.expires * 1000 <= Date.now()) {
    return unauthorized("The token has expired. Ask the machine's owner for a new one.");
  }
  return claims;
}

function bearer(request: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}
