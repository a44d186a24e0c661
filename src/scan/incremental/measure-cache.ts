// The index of the `--incremental` cache.
import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cell } from '../../sql/connection.ts';

const formatVersion = 2;
const indexName = 'measures';

/** One file's hashes of one key. */
export interface KeptHashes {
  name: string;
  /** The words of each segment. */
  lengths: number[];
  checksum: number;
  /** False only if no other row of any file in the same index has one of these hashes. */
  mayRepeat: boolean;
}

/** What is known of one file, by the digest of each measure. */
export type FileMeasures = Record<string, Cell | KeptHashes>;

export const digestOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 22);

const sealOf = (body: string): string => `${formatVersion} ${createHash('sha256').update(body).digest('hex')}`;

/** One table's folder: a sealed index of measures by file, beside the files of hashes that it names. */
export class MeasureCache {
  readonly folder: string;
  #body = '{}';

  constructor(folder: string) {
    this.folder = folder;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /** Empty when the index is missing, damaged or of another version. */
  load(): Record<string, FileMeasures> {
    try {
      const [seal, body = ''] = readFileSync(join(this.folder, indexName), 'utf8').split('\n');
      if (seal === sealOf(body)) this.#body = body;
    } catch {
      // Every file is then read.
    }
    return JSON.parse(this.#body);
  }

  /** Replaces the index, and removes the hashes that it no longer names. */
  save(files: Record<string, FileMeasures>): void {
    const body = JSON.stringify(files);
    if (body !== this.#body) {
      const partial = join(this.folder, `${randomUUID()}.partial`);
      writeFileSync(partial, `${sealOf(body)}\n${body}`);
      renameSync(partial, join(this.folder, indexName));
    }
    const named = new Set([indexName]);
    for (const measures of Object.values(files)) {
      for (const kept of Object.values(measures)) if (kept && typeof kept === 'object') named.add(kept.name);
    }
    for (const name of readdirSync(this.folder)) if (!named.has(name)) rmSync(join(this.folder, name), { force: true });
  }
}
