import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

const MIME_TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/** Runs `callback` with the URL of a loopback server that serves `rootDirectory` with `headers`. */
export async function withServer<Result>(
  rootDirectory: string,
  headers: Record<string, string>,
  callback: (url: string) => Promise<Result>,
): Promise<Result> {
  const server = createServer(async (request, response) => {
    const path = new URL(request.url ?? "", "http://localhost").pathname.replace(/\/$/, "/index.html");
    const content = await readFile(join(rootDirectory, path)).catch(() => undefined);
    response.writeHead(content ? 200 : 404, { ...headers, "Content-Type": MIME_TYPES[extname(path)] ?? "text/plain" });
    response.end(content);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  try {
    return await callback(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}
