// Instruments a compiled kernel so that every load, store, copy and fill is checked against the shadow memory that
// src/runtime/shadow-memory.ts maintains. Rewriting the binary also covers raw `load` and `store`, which bypass Span.
import { SHADOW_START } from "../src/runtime/memory-map.ts";

/** Traps unless all of [address, address + length) is allocated. A shadow byte counts a 64-byte line's valid bytes. */
const CHECK_FUNCTION = `(func $assertAllocated (param $address i32) (param $length i32) (local $end i32) (local $size i32)
  (if (i32.eqz (local.get $length)) (then (return)))
  (local.set $end (i32.add (local.get $address) (local.get $length)))
  (local.set $address (i32.and (local.get $address) (i32.const -64)))
  (loop $nextLine
    (local.set $size (i32.sub (local.get $end) (local.get $address)))
    (if (i32.lt_u
        (i32.load8_u offset=${SHADOW_START} (i32.shr_u (local.get $address) (i32.const 6)))
        (select (local.get $size) (i32.const 64) (i32.lt_u (local.get $size) (i32.const 64))))
      (then (unreachable)))
    (local.set $address (i32.add (local.get $address) (i32.const 64)))
    (br_if $nextLine (i32.gt_u (local.get $size) (i32.const 64)))))`;

/** Matches the opcode and immediates of a memory instruction in the folded text format. */
const MEMORY_INSTRUCTION = /(?<=^ *\()(?:[ifv]\d+\.(?:load|store)|memory\.(?:copy|fill)).*$/gm;

/** Generates a function with the operands and result of `instruction`, which checks the access and then executes it. */
function generateWrapper(name: string, instruction: string): string {
  const formatCheck = (address: string, length: string): string => `(call $assertAllocated ${address} ${length})`;
  const formatFunction = (parameterTypes: string[], result: string, checks: string[]): string =>
    `(func ${name} (param ${parameterTypes.join(" ")}) ${result} ${checks.join(" ")}
      (${instruction} ${parameterTypes.map((_, index) => `(local.get ${index})`).join(" ")}))`;

  if (instruction.startsWith("memory.")) {
    const addressIndices = instruction === "memory.copy" ? [0, 1] : [0];
    const checks = addressIndices.map((index) => formatCheck(`(local.get ${index})`, "(local.get 2)"));
    return formatFunction(["i32", "i32", "i32"], "", checks);
  }
  const [, type, operation, bitCount = type.slice(1), laneCount = "1"] = instruction.match(
    /^(\w+)\.(load|store)(\d+)?(?:x(\d+))?/,
  ) as RegExpMatchArray;
  const offset = instruction.match(/offset=(\d+)/)?.[1] ?? 0;
  const byteCount = (Number(bitCount) * Number(laneCount)) / 8;
  const takesValue = operation === "store" || instruction.includes("_lane");
  return formatFunction(takesValue ? ["i32", type] : ["i32"], operation === "load" ? `(result ${type})` : "", [
    formatCheck(`(i32.add (local.get 0) (i32.const ${offset}))`, `(i32.const ${byteCount})`),
  ]);
}

/** Returns a copy of a kernel's `binary` that traps on any access outside allocated memory. */
export async function addBoundsChecks(binary: Uint8Array): Promise<Uint8Array> {
  const { default: binaryen } = await import("assemblyscript/binaryen");
  const original = binaryen.readBinary(binary);
  const wrapperNames = new Map<string, string>();
  const text = original
    .emitText()
    .replace(
      MEMORY_INSTRUCTION,
      (instruction: string) => `call ${wrapperNames.getOrInsert(instruction, `$checkedAccess${wrapperNames.size}`)}`,
    );
  original.dispose();

  const wrappers = Array.from(wrapperNames, ([instruction, name]) => generateWrapper(name, instruction));
  const checked = binaryen.parseText(
    [text.slice(0, text.lastIndexOf(")")), CHECK_FUNCTION, ...wrappers, ")"].join("\n"),
  );
  const { BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt, SIMD128 } = binaryen.Features;
  checked.setFeatures(binaryen.Features.Atomics | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt | SIMD128);
  binaryen.setDebugInfo(true);
  const checkedBinary = checked.emitBinary();
  checked.dispose();
  return checkedBinary;
}
