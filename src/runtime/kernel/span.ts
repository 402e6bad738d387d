/** An array in kernel memory: just its address, with no length and no bounds check. JavaScript passes a typed array. */
@unmanaged
export class Span<T> {
  [key: number]: T;

  @inline
  @operator("[]")
  read(index: i32): T {
    return load<T>(changetype<usize>(this) + ((index as usize) << alignof<T>()));
  }

  @inline
  @operator("[]=")
  write(index: i32, value: T): void {
    store<T>(changetype<usize>(this) + ((index as usize) << alignof<T>()), value);
  }

  /** The address, for `load` and `store` with constant offsets, which are faster in unrolled loops. */
  @inline
  get address(): usize {
    return changetype<usize>(this);
  }

  /** A view of the array that starts at `index`. */
  @inline
  subarray(index: i32): Span<T> {
    return changetype<Span<T>>(changetype<usize>(this) + ((index as usize) << alignof<T>()));
  }

  /** The 16 bytes that start at `index`. */
  @inline
  getVector(index: i32): v128 {
    return v128.load(changetype<usize>(this) + ((index as usize) << alignof<T>()));
  }

  /** Writes the 16 bytes that start at `index`. */
  @inline
  setVector(index: i32, value: v128): void {
    v128.store(changetype<usize>(this) + ((index as usize) << alignof<T>()), value);
  }
}
