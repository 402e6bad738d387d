/** A compiled kernel, as embedded by the build. */
export interface Kernel<Functions> {
  /** The WebAssembly binary, in base 64. */
  readonly binary: string;
  /** Never set: carries the types of the kernel's exports. */
  readonly functions?: Functions;
}

/** The fields of a kernel's `@unmanaged` class. The build generates one for each class that an export takes. */
export interface Layout<Fields> {
  /** In order, each after the first letter of its type (f64, i32, u32 or bool), such as "irows falpha". */
  readonly fields: string;
  /** Never set: carries the types of the fields. */
  readonly types?: Fields;
}

/** An instance of a kernel's `@unmanaged` class, in kernel memory. */
export interface Struct<Fields> {
  readonly byteOffset: number;
  /** Writes the given fields. */
  set(values: Partial<Fields>): void;
  /** Reads a number, or a bool as 0 or 1. */
  get(name: keyof Fields): number;
}

/** A kernel export that runs one task of a parallel job. `threadIndex` only selects per-thread scratch memory. */
export type Task<Fields> = (job: Struct<Fields>, taskIndex: number, threadIndex: number) => void;

/** A float64 array in kernel memory. The buffer type prevents passing other arrays to a kernel. */
export type SharedFloat64Array = Float64Array<SharedArrayBuffer>;

/** 32-bit integers in kernel memory. */
export type SharedInt32Array = Int32Array<SharedArrayBuffer>;
