// An answer that comes before the end of the request makes the server close the connection, and a
// caller that is still sending then sees a reset instead of the reason.

const PATIENCE_MS = 1000;

/** Returns the response once what is left of the request's body has arrived, or after a moment. */
export async function discardBody(request: Request, response: Response): Promise<Response> {
  if (response.status >= 400 && request.body && !request.body.locked) await briefly(drain(request.body));
  return response;
}

async function drain(body: ReadableStream): Promise<void> {
  const reader = body.getReader({ mode: "byob" });
  while (!(await reader.read(new Uint8Array(64 << 10))).done);
}

/** Waits a moment for work whose result does not matter. */
export function briefly(work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      resolve();
    };
    const timer = setTimeout(finish, PATIENCE_MS);
    work.then(finish, finish);
  });
}
