// Answers /health in the machines' place. Anyone may ask, so a question must neither keep a
// machine's object awake nor create one for a made-up name. The roster holds no socket and no
// timer, and Cloudflare does not count the idle time of such an object.

import { DurableObject } from "cloudflare:workers";

/** A socket can die without closing, so "online" is confirmed with the machine when it is this old. */
const TRUST_MS = 60_000;

export interface Presence {
  online: boolean;
  /** When that was so, by the clock of the machine's object. */
  at: number;
}

export function roster(env: Cloudflare.Env): DurableObjectStub<Roster> {
  return env.ROSTER.getByName("roster");
}

/** Machines are known by the ids of their objects. */
export class Roster extends DurableObject {
  readonly #confirming = new Map<string, Promise<void>>();

  /** Records a machine's presence, unless a later report overtook this one. */
  report(machine: string, presence: Presence): void {
    if (presence.at >= (this.#get(machine)?.at ?? 0)) this.ctx.storage.kv.put(machine, presence);
  }

  async isOnline(machine: string): Promise<boolean> {
    const known = this.#get(machine);
    if (!known?.online) return false;
    if (Date.now() - known.at < TRUST_MS) return true;
    if (!this.#confirming.has(machine)) this.#confirming.set(machine, this.#confirm(machine));
    await this.#confirming.get(machine);
    return this.#get(machine)?.online ?? false;
  }

  async #confirm(machine: string): Promise<void> {
    try {
      this.report(machine, await this.env.RELAY.get(this.env.RELAY.idFromString(machine)).presence());
    } finally {
      this.#confirming.delete(machine);
    }
  }

  #get(machine: string): Presence | undefined {
    return this.ctx.storage.kv.get(machine);
  }
}
