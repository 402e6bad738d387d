// Files in format version 1 load, predict and save as they did in the release that wrote them.
import assert from "node:assert/strict";
import { describe, it } from "vitest";
import { fitLinearRegression, loadModel, type Moments, mergeMoments } from "../../src/index.ts";
import fixture from "./fixtures/format-1.json" with { type: "json" };
import { callMethod, toSnapshot } from "./snapshot.ts";

/**
 * Asserts that `actual` has every key of `expected`, with numbers within `tolerance` × max(1, |expected|), and p-values
 * within a relative error of 100 × `tolerance`.
 */
function assertContains(actual: unknown, expected: unknown, tolerance: number, path: string): void {
  if (typeof expected === "number" && typeof actual === "number") {
    const scale = /pValue$/i.test(path) ? 100 * expected : Math.max(1, Math.abs(expected));
    const isClose = Math.abs(actual - expected) <= tolerance * scale;
    assert(isClose, `${path}: expected ${expected}, got ${actual}`);
  } else if (typeof expected === "object" && expected !== null) {
    assert(typeof actual === "object" && actual !== null, `${path}: expected an object, got ${actual}`);
    if (Array.isArray(expected)) assertContains(Reflect.get(actual, "length"), expected.length, 0, `${path}.length`);
    for (const [key, value] of Object.entries(expected))
      assertContains(Reflect.get(actual, key), value, tolerance, `${path}.${key}`);
  } else {
    assert.equal(actual, expected, `${path}: expected ${expected}, got ${actual}`);
  }
}

describe.each(fixture.models)("$name", ({ saved, inputName, options, properties, outputs }) => {
  const loadFixture = (): object => loadModel(JSON.stringify(saved));

  it("returns the recorded outputs", () => {
    const model = loadFixture();
    for (const [methodName, expected] of Object.entries(outputs)) {
      const output = callMethod(model, methodName, Reflect.get(fixture.inputs, inputName), options);
      assertContains(toSnapshot(output, fixture.propertyNames), expected, 1e-12, methodName);
    }
  });

  it("has the recorded public properties", () => {
    assertContains(toSnapshot(loadFixture(), fixture.propertyNames), properties, 1e-12, "model");
  });

  it("saves every recorded key and value", () => {
    assertContains(JSON.parse(JSON.stringify(loadFixture())), saved, 0, "saved");
  });
});

describe.each(fixture.moments)("$name", ({ saved, properties }) => {
  it("gives the recorded least-squares fit", () => {
    assertContains(
      toSnapshot(fitLinearRegression(saved as Moments), fixture.propertyNames),
      properties,
      1e-12,
      "model",
    );
  });

  it("keeps every recorded key and value through mergeMoments", () => {
    assertContains(mergeMoments([saved as Moments]), saved, 1e-12, "moments");
  });
});
