// After any interrupted fit, the next fit gives a bit-identical result.
import { afterEach, describe, expect, it, vi } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { MAX_PAGE_COUNT, PAGE_BYTES } from "../../src/runtime/memory-map.ts";
import { openWorkspace } from "../../src/runtime/workspace.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createSampleFits } from "../support/sample-fits.ts";

const fits = createSampleFits(shrinkfit, 3000);
const otherFits = createSampleFits(shrinkfit, 200);
const THREAD_OPTIONS = { threads: 3 };

function getStackTop(): number {
  using workspace = openWorkspace();
  return workspace.allocateFloat64(0).byteOffset;
}

/** Runs `callback` with only `byteCount` bytes of kernel memory free. The reserved pages are never committed. */
function withAvailableBytes<Result>(byteCount: number, callback: () => Result): Result {
  using workspace = openWorkspace();
  const reservedByteCount = (MAX_PAGE_COUNT - 1) * PAGE_BYTES - getStackTop() - byteCount;
  workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, reservedByteCount / 8);
  return callback();
}

afterEach(() => void vi.restoreAllMocks());

describe.each(Object.keys(fits))("%s", (name) => {
  const fitAndSerialize = (options?: object): string => JSON.stringify(fits[name]({ ...THREAD_OPTIONS, ...options }));

  it("propagates an exception from onProgress, and frees its memory", () => {
    const [expected, stackTop] = [fitAndSerialize(), getStackTop()];
    let callCount = 0;
    expect(fitAndSerialize({ onProgress: () => callCount++ })).toBe(expected);
    for (const failingCallNumber of new Set(callCount > 0 ? [1, Math.ceil(callCount / 2), callCount] : [])) {
      let callNumber = 0;
      const onProgress = (): void => {
        if (++callNumber === failingCallNumber) throw new EvalError("thrown by onProgress");
      };
      expect(() => fitAndSerialize({ onProgress })).toThrow(EvalError);
      expect(getStackTop()).toBe(stackTop);
      expect(fitAndSerialize()).toBe(expected);
    }
  });

  it("is unaffected by successful and failing fits nested in onProgress", () => {
    const fitOtherModels = (): string =>
      JSON.stringify([otherFits[name](THREAD_OPTIONS), otherFits["boosted regressor"]()]);
    const [expected, expectedOtherModels] = [fitAndSerialize(), fitOtherModels()];
    let callCount = 0;
    const onProgress = (): void => {
      if (callCount++ > 3 && callCount % 40 > 0) return;
      expect(fitOtherModels()).toBe(expectedOtherModels);
      expectShrinkfitError(() => otherFits[name]({ weights: [1] }), "SHAPE_MISMATCH", "weights");
    };
    expect(fitAndSerialize({ onProgress })).toBe(expected);
  });

  it("throws TOO_LARGE at any allocation failure, and works at addresses above 2 GiB", () => {
    const expected = fitAndSerialize();
    let serializedModel: string | undefined;
    for (let byteCount = 64; serializedModel === undefined; byteCount *= 2) {
      try {
        serializedModel = withAvailableBytes(byteCount, fitAndSerialize);
      } catch (error) {
        expect(error).toMatchObject({ code: "TOO_LARGE", message: expect.stringContaining("4 GiB") });
      }
    }
    expect(serializedModel).toBe(expected);
    expect(fitAndSerialize()).toBe(expected);
  });
});
