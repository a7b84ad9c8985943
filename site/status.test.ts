// The site in a real browser, served by the real Worker.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { encode, frame, Type } from "../relay-worker/src/frame.ts";
import vectors from "../relay-worker/testdata/vectors.json" with { type: "json" };

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(dir, name)))
  .find(existsSync);

async function startRelay(): Promise<string> {
  const local = join(import.meta.dirname, "../relay-worker/local.ts");
  const relay = spawn(process.execPath, [local, "--port", "0", "--until-stdin-closes"], {
    env: { ...process.env, RELAY_SECRET: vectors.secret },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(relay, "exit");
  onTestFinished(async () => {
    relay.stdin.end();
    await exited;
  });
  const [line] = await once(createInterface(relay.stdout), "line");
  return line.replace("Relay: ", "");
}

async function connectAgent(url: string, pass: string): Promise<WebSocket> {
  // Node's WebSocket takes headers, which the browser's types do not know of.
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${pass}` } } as never);
  await once(socket, "open");
  const meta = { protocol: 1, minProtocol: 1, version: "test", instance: "a" };
  socket.send(new Uint8Array(encode(frame(Type.hello, { meta }))));
  await once(socket, "message");
  return socket;
}

test("the status page follows its machine, and keeps to its own origin", async ({ skip }) => {
  if (!executablePath && !process.env.CI) {
    if (process.env.TEST_SKIPS) appendFileSync(process.env.TEST_SKIPS, "chromium\n");
    skip("missing program: chromium");
  }
  const origin = await startRelay();
  const browser = await chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
  const origins = new Set<string>();
  const errors: string[] = [];
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  await page.clock.install();
  const headline = expect.poll(
    async () => {
      await page.clock.runFor(15_000);
      return page.getByRole("heading", { level: 1 }).textContent();
    },
    { timeout: 20_000, interval: 500 },
  );

  const { machine = "", pass = "" } = vectors.credentials[1] ?? {};
  const response = await page.goto(`${origin}/m/${machine}/`);
  expect(response?.headers()["content-security-policy"]).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
  await headline.toBe("Offline");
  const agent = await connectAgent(`${origin}/m/${machine}/agent`, pass);
  await headline.toBe("Online");
  agent.close();
  await headline.toBe("Offline");

  expect(await page.getByRole("listitem").last().textContent()).toContain(`${origin}/m/${machine}/mcp?token=`);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  expect(errors).toEqual([]);

  await page.route("**/health", (route) => route.abort());
  await headline.toBe("No answer");
  expect((await page.goto(`${origin}/nowhere`))?.status()).toBe(404);
  await headline.toBe("Not found");
  expect([...origins]).toEqual([origin]);
});
