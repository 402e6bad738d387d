import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

function findChromium(): string | undefined {
  const directories = (process.env.PATH ?? "").split(delimiter);
  return process.env.CHROMIUM ?? directories.map((directory) => join(directory, "chromium")).find(existsSync);
}

/** Runs `callback` with a headless Chromium: from CHROMIUM or PATH, or else installed from Debian's package. */
export async function withChromium(callback: (browser: Browser) => Promise<void>): Promise<void> {
  if (!findChromium()) {
    execSync("apt-get update -qq && apt-get install -y -qq chromium fonts-liberation", { stdio: "inherit" });
  }
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  try {
    await callback(browser);
  } finally {
    await browser.close();
  }
}
