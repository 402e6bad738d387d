/**
 * Whether `value` is an instance of the class `className` from any copy of shrinkfit. The ESM and CommonJS builds
 * each define their own classes, so `instanceof` compares `Symbol.toStringTag`.
 */
export function hasBrand(value: unknown, className: string): boolean {
  return (
    (value as { [Symbol.toStringTag]?: string } | null | undefined)?.[Symbol.toStringTag] === `shrinkfit.${className}`
  );
}
