import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempDisposableSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** A running Spark. `records`, if given, first replace the view `ad rows`. */
export interface SparkSession extends AsyncDisposable {
  runQuery(sql: string, records?: object[]): Promise<{ rows: object[]; seconds: number }>;
}

const RESULT_PREFIX = "result:";

/** Starts a Spark that listens on loopback only. Installs it with micromamba on first use. */
export function startSpark(): SparkSession {
  const prefix = join(homedir(), ".cache", "shrinkfit", "spark");
  const pythonPath = join(prefix, "bin", "python");
  if (!existsSync(pythonPath)) {
    execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "pyspark=4", "openjdk=21"], {
      stdio: "inherit",
    });
  }
  const temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), "shrinkfit-spark-"));
  const env = {
    ...process.env,
    JAVA_HOME: join(prefix, "lib", "jvm"),
    PYSPARK_PYTHON: pythonPath,
    PYSPARK_DRIVER_PYTHON: pythonPath,
    SPARK_LOCAL_IP: "127.0.0.1",
    SPARK_LOCAL_HOSTNAME: "localhost",
  };
  const child = spawn(pythonPath, [join(import.meta.dirname, "run-spark.py")], {
    cwd: temporaryDirectory.path,
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exitPromise = once(child, "exit");
  const outputLines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async runQuery(sql, records) {
      child.stdin.write(`${JSON.stringify({ sql, records })}\n`);
      while (true) {
        const { value: line, done } = await outputLines.next();
        if (done) throw new Error("Spark exited before returning a result.");
        if (line.startsWith(RESULT_PREFIX)) return JSON.parse(line.slice(RESULT_PREFIX.length));
      }
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      await exitPromise;
      temporaryDirectory.remove();
    },
  };
}
