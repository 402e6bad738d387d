// Reading and writing a kernel's `@unmanaged` classes from JavaScript.
import { toRawArgument } from "./arena.ts";
import type { Layout, Struct } from "./kernel-types.ts";

interface ResolvedLayout {
  readonly byteLength: number;
  /** Each field's type and offset, by name. */
  readonly fieldsByName: Readonly<Record<PropertyKey, readonly [string, number]>>;
}

const resolvedLayouts = new Map<Layout<unknown>, ResolvedLayout>();

/** Lays fields out as AssemblyScript does: in order, each aligned to its own size. */
function computeLayout(layout: Layout<unknown>): ResolvedLayout {
  let byteLength = 0;
  const fieldEntries = layout.fields.split(" ").map((field) => {
    const fieldSize = { f: 8, b: 1 }[field[0]] ?? 4;
    byteLength = fieldSize * Math.ceil(byteLength / fieldSize) + fieldSize;
    return [field.slice(1), [field[0], byteLength - fieldSize]];
  });
  return { byteLength, fieldsByName: Object.fromEntries(fieldEntries) };
}

/** The size and field offsets of `layout`, computed on first use. */
export function resolveLayout(layout: Layout<unknown>): ResolvedLayout {
  return resolvedLayouts.getOrInsertComputed(layout, computeLayout);
}

/** A struct accessor over the bytes of `view`. */
export function createStructView<Fields>(layout: Layout<Fields>, view: DataView): Struct<Fields> {
  const { fieldsByName } = resolveLayout(layout);
  return {
    byteOffset: view.byteOffset,
    set(values) {
      for (const name in values) {
        const [type, offset] = fieldsByName[name];
        const value = toRawArgument((values[name] ?? 0) as number);
        if (type === "f") view.setFloat64(offset, value, true);
        else if (type === "b") view.setUint8(offset, value);
        else view.setUint32(offset, value, true);
      }
    },
    get(name) {
      const [type, offset] = fieldsByName[name];
      if (type === "f") return view.getFloat64(offset, true);
      if (type === "b") return view.getUint8(offset);
      return type === "i" ? view.getInt32(offset, true) : view.getUint32(offset, true);
    },
  };
}
