// Lookup tables in SQLite.

import { mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'libsql';
import AsyncDatabase from 'libsql/promise';
import type { ProductContext } from '../../products/context.ts';
import type { Product } from '../../products/manifest/product.ts';
import { mostPreparedStatements } from '../../store/backend.ts';
import { assertCompacted, compactingStatements } from '../../store/compact.ts';
import type { LookupDatabase } from './database.ts';

/** A file for each major, so that a long load locks neither the store nor another product. */
export function sqliteLookups({ settings, tenant }: ProductContext, product: Product): LookupDatabase {
  const { domain } = product.manifests.product.metadata;
  const path = join(settings.home, 'serving', tenant, domain, product.name, `v${product.major}.db`);
  const statements = new Map<string, Database.Statement>();
  let reader: Database.Database | undefined;
  let readerInode: number | undefined;

  function prepared(sql: string): Database.Statement {
    if (!reader) {
      reader = new Database(path);
      reader.exec('pragma busy_timeout = 5000; pragma mmap_size = 1073741824');
    }
    const statement = statements.get(sql) ?? reader.prepare(sql.replace(/\$\d+/g, '?'));
    if (statements.size < mostPreparedStatements) statements.set(sql, statement);
    return statement;
  }

  function close(): void {
    statements.clear();
    reader?.close();
    reader = undefined;
  }

  return {
    table: (name) => `"${name}"`,
    index: (name) => `"${name}"`,
    textType: 'text',
    createTable: (name, columns, key) => `create table "${name}" (${columns}, primary key (${key})) without rowid`,
    async read<Row>(sql: string, values: string[]) {
      // Another connection may have dropped the file, which an open reader would go on reading.
      const inode = statSync(path, { throwIfNoEntry: false })?.ino;
      if (inode !== readerInode) close();
      readerInode = inode;
      if (inode === undefined) return undefined;
      try {
        return prepared(sql).all(values) as Row[];
      } catch (error) {
        statements.delete(sql);
        if (String(error).includes('no such table')) return undefined;
        throw error;
      }
    },
    async write(work) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      // This connection works off the main thread, which goes on answering lookups.
      const writer = new AsyncDatabase(path, {});
      try {
        await writer.exec(
          `pragma busy_timeout = 30000; pragma journal_mode = wal; pragma synchronous = normal;
           pragma journal_size_limit = 16777216; pragma cache_size = -65536; pragma analysis_limit = 1000; begin immediate`,
        );
        try {
          await work((text) => writer.exec(text));
        } catch (error) {
          await writer.exec('rollback').catch(() => {});
          throw error;
        }
        await writer.exec('commit');
      } finally {
        writer.close();
      }
    },
    async compact() {
      const [vacuum, checkpoint] = compactingStatements;
      const writer = new Database(path);
      try {
        // Statistics hold sample keys.
        writer.exec(`pragma busy_timeout = 30000; pragma analysis_limit = 1000; analyze; ${vacuum}`);
        assertCompacted(writer.prepare(checkpoint).get(), 'the lookup tables');
      } finally {
        writer.close();
      }
    },
    async drop() {
      close();
      for (const suffix of ['-wal', '-shm', '']) rmSync(path + suffix, { force: true });
    },
    close,
  };
}
