// Lists of column names, which are immutable and so can be shared.

/** Longer positional name lists are virtual: as strings, 2²⁴ names would take 600 MB. */
const MAX_STORED_NAME_COUNT = 2 ** 18;

const virtualNameLists = new WeakSet<readonly string[]>();

/** A read-only array that formats each name when it is read. */
function createVirtualNames(count: number): readonly string[] {
  const isIndex = (key: string | symbol): key is string =>
    typeof key === "string" && /^(0|[1-9]\d*)$/.test(key) && Number(key) < count;
  const names = new Proxy<string[]>([], {
    get: (target, key) => (key === "length" ? count : isIndex(key) ? `x${key}` : Reflect.get(target, key)),
    has: (target, key) => isIndex(key) || key in target,
    set: () => false,
  });
  virtualNameLists.add(names);
  return names;
}

/** The names of unnamed columns: x0, x1 and so on. */
export function createPositionalNames(count: number): readonly string[] {
  if (count > MAX_STORED_NAME_COUNT) return createVirtualNames(count);
  return Object.freeze(Array.from({ length: count }, (_, index) => `x${index}`));
}

/** `names` itself if it is immutable, so that equal lists can be matched by reference; otherwise a frozen copy. */
export function toImmutableNames(names: readonly string[]): readonly string[] {
  return virtualNameLists.has(names) || Object.isFrozen(names) ? names : Object.freeze([...names]);
}
