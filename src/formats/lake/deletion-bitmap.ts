// The bitmap of deleted rows, which Delta and Iceberg write alike.

const portableFormatMagic = 1681511377;
const cookieWithRuns = 12347;
const largestArrayContainer = 4096;

/** The members of a 64-bit Roaring bitmap in its portable form. */
function* readBitmap(bytes: Buffer): Generator<number> {
  let at = 0;
  const skip = (length: number): number => {
    at += length;
    return at - length;
  };
  const read = (length: number): number => bytes.readUIntLE(skip(length), length);
  const hasBit = (start: number, bit: number): boolean =>
    ((bytes.readUInt8(start + (bit >> 3)) >> (bit & 7)) & 1) === 1;

  for (let buckets = read(4) + read(4) * 2 ** 32; buckets > 0; buckets--) {
    const bucketBase = read(4) * 2 ** 32;
    const cookie = read(4);
    const hasRuns = (cookie & 0xffff) === cookieWithRuns;
    const count = hasRuns ? (cookie >>> 16) + 1 : read(4);
    const runFlags = skip(hasRuns ? Math.ceil(count / 8) : 0);
    const containers = Array.from({ length: count }, () => ({
      base: bucketBase + read(2) * 2 ** 16,
      size: read(2) + 1,
    }));
    if (!hasRuns || count >= 4) skip(4 * count);
    for (const [index, { base, size }] of containers.entries()) {
      if (hasRuns && hasBit(runFlags, index)) {
        for (let runs = read(2); runs > 0; runs--) {
          const [first, more] = [read(2), read(2)];
          for (let step = 0; step <= more; step++) yield base + first + step;
        }
      } else if (size <= largestArrayContainer) {
        for (let left = size; left > 0; left--) yield base + read(2);
      } else {
        const bits = skip(2 ** 13);
        for (let bit = 0; bit < 2 ** 16; bit++) if (hasBit(bits, bit)) yield base + bit;
      }
    }
  }
}

/** The positions, from 0, that a deletion vector's bytes hold. Unset when they are not one. */
export function deletedPositions(bytes: Buffer): number[] | undefined {
  return bytes.readUInt32LE(0) === portableFormatMagic ? [...readBitmap(bytes.subarray(4))] : undefined;
}
