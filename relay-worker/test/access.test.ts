import { listDurableObjectIds } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { expect, test } from "vitest";
import { Keyring } from "../src/credential.ts";
import { type RequestHead, Type } from "../src/frame.ts";
import worker from "../src/worker.ts";
import vectors from "../testdata/vectors.json";
import { expectError, newMachine, visit } from "./rig.ts";

const bearing = (credential: string) => ({ headers: { authorization: `Bearer ${credential}` } });

test.each(vectors.credentials)("golden credentials of $machine verify", async ({ key: _, pass, token, ...claims }) => {
  const keyring = await Keyring.open(vectors.secret);
  expect(await keyring?.verifyToken(token)).toEqual(claims);
  expect(await keyring?.verifyPass(pass)).toEqual({ machine: claims.machine, generation: claims.generation });
});

test("a change to any character voids a token", async () => {
  const keyring = await Keyring.open(vectors.secret);
  const { token } = await newMachine();
  expect(await keyring?.verifyToken(token)).toBeDefined();
  for (let i = 0; i < token.length; i++) {
    const changed = token.slice(0, i) + (token[i] === "2" ? "3" : "2") + token.slice(i + 1);
    expect(await keyring?.verifyToken(changed), changed).toBeUndefined();
  }
});

test("wrong credentials are turned away without an object", async () => {
  const [mine, other] = [await newMachine(), await newMachine()];
  const mcp = `/m/${mine.name}/mcp`;
  const objects = (await listDurableObjectIds(env.RELAY)).length;

  const anonymous = await visit(mcp);
  expect(anonymous.headers.get("www-authenticate")).toMatch(/^Bearer/);
  await expectError(anonymous, 401, "No token");
  const forged = [mine.token.replace(".rw.", ".ro."), other.token.replace(other.name, mine.name), "x".repeat(9000)];
  for (const credential of [...forged, mine.key, mine.pass, vectors.secret]) {
    await expectError(visit(mcp, bearing(credential)), 401, "not one of this relay's caller tokens");
  }
  await expectError(visit(mcp, bearing(other.token)), 401, `/m/${other.name}/mcp`);
  await expectError(visit("/mcp", bearing(mine.token)), 401, "another machine");
  await expectError(visit(mcp, bearing(await mine.issue(Math.floor(Date.now() / 1000)))), 401, "expired");
  for (const credential of [mine.token, mine.token.replace("tlct", "tlap"), other.pass, vectors.secret]) {
    await expectError(visit(`/m/${mine.name}/agent`, bearing(credential)), 401, "does not accept this machine key");
  }
  expect(await mine.isOnline()).toBe(false);
  expect(await listDurableObjectIds(env.RELAY)).toHaveLength(objects);

  await expectError(visit(mcp, bearing(await mine.issue(4102444800))), 503, "never connected");
  expect(await listDurableObjectIds(env.RELAY)).toHaveLength(objects + 1);
});

test("foreign pages and unencrypted requests are refused", async () => {
  const machine = await newMachine();
  await expectError(machine.call("", { headers: { origin: "https://elsewhere.test" } }), 403, "another origin");
  await expectError(machine.call("", { headers: { origin: "https://chatgpt.com" } }), 503, "never connected");
  await expectError(exports.default.fetch("http://relay.test/mcp", bearing(machine.token)), 403, "https://");
});

test.each([
  [undefined, "RELAY_SECRET is not set"],
  ["hunter2", "RELAY_SECRET is malformed"],
])("the secret %s is explained", async (RELAY_SECRET, explanation) => {
  for (const route of ["mcp", "agent", "health"]) {
    const request = new Request<unknown, IncomingRequestCfProperties>(`https://relay.test/${route}`);
    await expectError(worker.fetch(request, { ...env, RELAY_SECRET }), 500, explanation);
  }
});

test("credentials and cookies cross in neither direction", async () => {
  const machine = await newMachine();
  const agent = await machine.connect();
  const headers = { ...bearing(machine.token).headers, cookie: "a=b", "mcp-method": "ping", "tieline-caller": "owner" };
  const answer = machine.call(new Uint8Array(), { headers });

  const request = await agent.next(Type.request);
  expect(request.meta as RequestHead).toMatchObject({
    path: "/mcp",
    headers: [["mcp-method", "ping"]],
    caller: { kind: "token", id: "tester", readOnly: false },
  });
  agent.answer(request, "no", {
    status: 401,
    headers: [
      ["Set-Cookie", "c=d"],
      ["WWW-Authenticate", "Bearer x"],
    ],
  });
  const response = await answer;
  expect([response.headers.get("set-cookie"), response.headers.get("www-authenticate")]).toEqual([null, "Bearer x"]);
  await expectError(response, 401, "no");
});

test("a newer generation retires the older's agent and tokens", async () => {
  const old = await newMachine();
  const agent = await old.connect();
  const rotated = await newMachine(old.name, 2);

  const answer = rotated.call();
  expect((await agent.closed).reason).toContain("rotated");
  await expectError(old.call(), 401, "rotated");
  await expect(old.dial()).rejects.toThrow("401");

  const successor = await rotated.connect({ instance: "b" });
  successor.answer(await successor.next(Type.request), "from the new key");
  await expectError(answer, 200, "from the new key");
});
