import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** PostgreSQL does not run as root, so root runs it as the user "nobody". */
const NOBODY_ID = 65_534;

async function findFreePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await server[Symbol.asyncDispose]();
  return port;
}

/** Installs conda-forge's PostgreSQL in a temporary directory, and starts it on loopback with a random password. */
export async function startPostgres(): Promise<Disposable & { runQuery(sql: string): Promise<object[]> }> {
  using cleanup = new DisposableStack();
  const { path } = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "shrinkfit-postgres-")));
  execFileSync("micromamba", ["create", "-y", "-q", "-p", join(path, "env"), "-c", "conda-forge", "postgresql"], {
    stdio: "inherit",
  });
  const user = process.getuid?.() === 0 ? { uid: NOBODY_ID, gid: NOBODY_ID } : undefined;
  if (user) chownSync(path, user.uid, user.gid);
  const [port, password] = [await findFreePort(), crypto.randomUUID()];
  writeFileSync(join(path, "password"), password);
  const env = {
    PGDATA: join(path, "data"),
    PGHOST: "127.0.0.1",
    PGPORT: String(port),
    PGUSER: "postgres",
    PGPASSWORD: password,
    PGCLIENTENCODING: "UTF8",
  };
  const runProgram = (name: string, programArguments: string[], input?: string): string =>
    execFileSync(join(path, "env", "bin", name), programArguments, {
      ...user,
      cwd: path,
      env,
      input,
      encoding: "utf8",
    });
  runProgram("initdb", [
    "--username=postgres",
    "--pwfile=password",
    "--auth=scram-sha-256",
    "--encoding=UTF8",
    "--no-sync",
  ]);
  runProgram("pg_ctl", [
    "start",
    "--log=server.log",
    "--options=-c listen_addresses=127.0.0.1 -c unix_socket_directories=",
  ]);
  cleanup.defer(() => void runProgram("pg_ctl", ["stop", "--mode=immediate"]));
  const serverCleanup = cleanup.move();
  return {
    runQuery: async (sql) =>
      JSON.parse(
        runProgram(
          "psql",
          ["--no-psqlrc", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"],
          `SELECT json_agg(result) FROM (${sql}) AS result;`,
        ),
      ),
    [Symbol.dispose]: () => serverCleanup.dispose(),
  };
}
