// Verifies passes and tokens from the relay secret alone, so that a forgery never reaches an
// object. The formats are described in agent/internal/credential, which issues them.

/** The machine that routes without /m/NAME refer to. */
export const DEFAULT_MACHINE = "main";

export const MACHINE_NAME = "[a-z0-9][a-z0-9-]{0,31}";

const SUBJECT = `(${MACHINE_NAME})\\.(\\d{1,10})`;
const TAG_LENGTH = 22;
const TAG = `[\\w-]{${TAG_LENGTH}}`;
const SECRET = /^tlrs1_[\w-]{43}$/;
const PASS = new RegExp(`^tlap1_${SUBJECT}\\.${TAG}$`);
const TOKEN = new RegExp(`^tlct1_${SUBJECT}\\.([\\w-]{1,64})\\.(rw|ro)\\.(\\d{1,15})\\.${TAG}$`);

/** The machine key that a credential was issued with. */
export interface Subject {
  machine: string;
  generation: number;
}

export interface Claims extends Subject {
  id: string;
  readOnly: boolean;
  /** Seconds since 1970, or 0 for never. */
  expires: number;
}

export class Keyring {
  /** Names the secret without revealing it. */
  readonly fingerprint: string;
  readonly #secret: CryptoKey;
  /** Holds only keys that have verified something, so strangers cannot grow it. */
  readonly #machineKeys = new Map<string, CryptoKey>();

  /** Returns undefined unless the text, white space aside, is a relay secret. */
  static async open(text: string): Promise<Keyring | undefined> {
    if (!SECRET.test(text.trim())) return undefined;
    const secret = await importKey(text.trim());
    return new Keyring(secret, (await mac(secret, "fingerprint")).slice(0, TAG_LENGTH));
  }

  private constructor(secret: CryptoKey, fingerprint: string) {
    this.#secret = secret;
    this.fingerprint = fingerprint;
  }

  async verifyPass(text: string): Promise<Subject | undefined> {
    const [, machine, generation] = PASS.exec(text) ?? [];
    if (!machine) return undefined;
    const subject = { machine, generation: Number(generation) };
    return (await this.#isGenuine(text, subject)) ? subject : undefined;
  }

  /** Returns the claims of a genuine token, whether or not it has expired. */
  async verifyToken(text: string): Promise<Claims | undefined> {
    const [, machine, generation, id, scope, expires] = TOKEN.exec(text) ?? [];
    if (!machine || !id) return undefined;
    const claims = { machine, generation: Number(generation), id, readOnly: scope === "ro", expires: Number(expires) };
    return (await this.#isGenuine(text, claims)) ? claims : undefined;
  }

  async #isGenuine(text: string, { machine, generation }: Subject): Promise<boolean> {
    const stem = `tlmk1_${machine}.${generation}.`;
    const key = this.#machineKeys.get(stem) ?? (await importKey(stem + (await mac(this.#secret, stem))));
    const tag = (await mac(key, text.slice(0, -TAG_LENGTH))).slice(0, TAG_LENGTH);
    if (!crypto.subtle.timingSafeEqual(utf8.encode(tag), utf8.encode(text.slice(-TAG_LENGTH)))) return false;
    this.#machineKeys.set(stem, key);
    return true;
  }
}

const utf8 = new TextEncoder();

function importKey(text: string): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", utf8.encode(text), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
}

async function mac(key: CryptoKey, text: string): Promise<string> {
  const sum = new Uint8Array(await crypto.subtle.sign("HMAC", key, utf8.encode(text)));
  return sum.toBase64({ alphabet: "base64url", omitPadding: true });
}
