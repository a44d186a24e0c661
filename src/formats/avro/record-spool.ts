// Avro records of one schema on their way to a Parquet file.

import type { Workspace } from '../../storage/scratch-writer.ts';
import { JsonSpool } from '../json-spool.ts';
import type { ByteReader } from './byte-reader.ts';
import type { RecordDecoder } from './schema.ts';

export class RecordSpool extends JsonSpool {
  readonly #decoder: RecordDecoder;

  constructor(decoder: RecordDecoder, workspace: Workspace, source: string) {
    super(decoder.columns, workspace, source);
    this.#decoder = decoder;
  }

  add(reader: ByteReader): void {
    this.addLine(this.#decoder.read(reader));
  }
}
