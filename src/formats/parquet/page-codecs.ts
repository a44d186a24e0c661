import type { readableCodecs } from './column-chunk.ts';

/** Fills `into`, and returns how many bytes it made. */
type Decompress = (stored: Buffer, into: Buffer) => number;

const loaders: Record<string, () => Promise<Decompress>> = {
  UNCOMPRESSED: async () => (stored, into) => stored.copy(into),
  async SNAPPY() {
    const decoder = new (await import('@chainsafe/snappy-wasm')).default.Decoder();
    return (stored, into) => decoder.decompress_into(stored, into);
  },
  async ZSTD() {
    const decoder = await (await import('../../storage/zstd.ts')).loadZstd();
    return (stored, into) => {
      const bytes = decoder.decode(stored, into.length);
      into.set(bytes);
      return bytes.length;
    };
  },
} satisfies Record<(typeof readableCodecs)[number], () => Promise<Decompress>>;

const loaded = new Map<string, Decompress | undefined>();

/** Due before `decompress` meets one of them. */
export async function loadCodecs(codecs: string[]): Promise<void> {
  for (const codec of new Set(['UNCOMPRESSED', ...codecs])) loaded.set(codec, await loaders[codec]?.());
}

export function decompress(codec: string, stored: Buffer, into: Buffer): void {
  if (loaded.get(codec)?.(stored, into) !== into.length) throw new Error('a page is not of its stated size');
}
