// Unpacks Parquet pages. Each decoder is loaded when a file first needs it.

/** Fills `into`, and returns how many bytes it made. */
export type Decompress = (stored: Buffer, into: Buffer) => number;

const loaders: Record<string, () => Promise<Decompress>> = {
  UNCOMPRESSED: async () => (stored, into) => stored.copy(into),
  async SNAPPY() {
    const decoder = new (await import('@chainsafe/snappy-wasm')).default.Decoder();
    return (stored, into) => decoder.decompress_into(stored, into);
  },
  async GZIP() {
    const { gunzipSync } = await import('node:zlib');
    return (stored, into) =>
      gunzipSync(stored, { chunkSize: into.length + 64, maxOutputLength: into.length }).copy(into);
  },
  async ZSTD() {
    const decoder = await (await import('../../../storage/zstd.ts')).loadZstd();
    return (stored, into) => {
      const bytes = decoder.decode(stored, into.length);
      into.set(bytes);
      return bytes.length;
    };
  },
};

const loaded = new Map<string, Promise<Decompress>>();

export const isReadableCodec = (codec: string): boolean => Object.hasOwn(loaders, codec);

export function loadCodec(codec: string): Promise<Decompress> {
  const decoder = loaded.get(codec) ?? (loaders[codec] as () => Promise<Decompress>)();
  loaded.set(codec, decoder);
  return decoder;
}
