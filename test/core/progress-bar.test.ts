import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { progressBar } from "../../src/core/progress-bar.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

function mockStderr(stream) {
  vi.spyOn(process, "stderr", "get").mockReturnValue(stream);
}

beforeEach(() => {
  vi.spyOn(performance, "now").mockReturnValue(0);
});

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
});

test("overwrites newline-terminated lines on a TTY, and starts a new bar for a new fit", () => {
  const writtenLines = [];
  mockStderr({ isTTY: true, columns: 100, write: (text) => writtenLines.push(text) });
  const onProgress = progressBar({ label: "lasso" });
  onProgress({ stage: "rounds", completed: 1, total: 4 });
  onProgress({ stage: "rounds", completed: 2, total: 4, loss: 0.123456 });
  onProgress({ stage: "rounds", completed: 1, total: 4 });
  const quarterLine = `\rlasso ${"█".repeat(6)}${"░".repeat(18)} 1/4 rounds, 0.0 s\x1b[K\n`;
  const halfLine = `\x1b[A\rlasso ${"█".repeat(12)}${"░".repeat(12)} 2/4 rounds, loss 0.12346, 0.0 s\x1b[K\n`;
  expect(writtenLines).toEqual([quarterLine, halfLine, quarterLine]);
});

test("logs only the first and last of many fast steps without a TTY, and returns undefined", () => {
  mockStderr({ isTTY: false });
  const logSpy = vi.spyOn(console, "error").mockImplementation(() => {});
  const onProgress = progressBar();
  for (let completed = 1; completed <= 1000; completed++) {
    expect(onProgress({ stage: "rounds", completed, total: 1000 })).toBeUndefined();
  }
  expect(logSpy.mock.calls.map(([line]) => line.match(/\d+\/\d+/)[0])).toEqual(["1/1000", "1000/1000"]);
});

test("creates one notebook display and updates it at each percent", () => {
  const broadcast = vi.fn();
  vi.stubGlobal("Deno", { jupyter: { broadcast } });
  const onProgress = progressBar();
  for (let completed = 1; completed <= 1000; completed++) onProgress({ stage: "trees", completed, total: 1000 });
  expect(broadcast.mock.calls.map(([type]) => type)).toEqual([
    "display_data",
    ...Array(100).fill("update_display_data"),
  ]);
  expect(new Set(broadcast.mock.calls.map(([, content]) => content.transient.display_id)).size).toBe(1);
});

test("throws when progressBar itself is passed as onProgress", () => {
  expectShrinkfitError(
    () => progressBar({ stage: "rounds", completed: 1, total: 2 }),
    "INVALID_OPTION",
    "progressBar()",
  );
});
