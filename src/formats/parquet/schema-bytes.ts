// Comparing the bytes of two files' schemas tells that they agree, far sooner than the engine can list their columns.
import type { DataFile } from '../../storage/data-file.ts';
import { footerBytes } from './footer.ts';
import { ThriftReader } from './thrift.ts';

const schemaField = 2;

/** Gives the same text only for files with the same schema. Unset for a footer that the engine must judge. */
export function schemaBytesReader(): (file: DataFile) => string | undefined {
  let latest: string | undefined;
  return (file) => {
    try {
      const footer = footerBytes(file);
      if (latest !== footer.toString('latin1', 0, latest?.length ?? 0))
        latest = footer.toString('latin1', 0, new ThriftReader(footer).struct(schemaField).end);
      return latest;
    } catch {
      return undefined;
    }
  };
}
