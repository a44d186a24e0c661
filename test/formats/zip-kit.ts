import { crc32, deflateRawSync } from 'node:zlib';

const little = (...fields: [bytes: number, value: number][]) =>
  Buffer.concat(fields.map(([bytes, value]) => Buffer.from(Uint32Array.of(value).buffer, 0, bytes)));

/** A zip archive. `claimedSize` makes its directory lie about each entry. */
export function zipOf(entries: Record<string, string | Buffer>, claimedSize?: number) {
  const [bodies, directory]: Buffer[][] = [[], []];
  for (const [text, content] of Object.entries(entries)) {
    const [name, packed, size] = [
      Buffer.from(text),
      deflateRawSync(content),
      claimedSize ?? Buffer.byteLength(content),
    ];
    const shared = little(
      [2, 20],
      [2, 0x800],
      [2, 8],
      [4, 0],
      [4, crc32(content)],
      [4, packed.length],
      [4, size],
      [4, name.length],
    );
    const offset = Buffer.concat(bodies).length;
    directory.push(little([4, 0x02014b50], [2, 20]), shared, Buffer.alloc(10), little([4, offset]), name);
    bodies.push(little([4, 0x04034b50]), shared, name, packed);
  }
  const [body, listing, count] = [Buffer.concat(bodies), Buffer.concat(directory), Object.keys(entries).length];
  const end = little([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listing.length], [4, body.length], [2, 0]);
  return Buffer.concat([body, listing, end]);
}
