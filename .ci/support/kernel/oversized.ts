// A kernel whose static data exceeds its slot.

/** The address of a zero-filled static buffer. */
export function getBufferAddress(): usize {
  return memory.data(16_400);
}
