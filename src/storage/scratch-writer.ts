// Writes a scratch file within the disk budget.

import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import type { FileRequest } from './data-file.ts';
import { DiskBudget } from './disk-budget.ts';

export type Workspace = Pick<FileRequest, 'scratch' | 'settings' | 'signal'>;

const bufferedCharacters = 1 << 18;

/** A new file in the scratch folder that counts against the disk budget. It holds no handle, so it needs no closing. */
export class ScratchWriter {
  readonly path: string;
  readonly #source: string;
  readonly #workspace: Workspace;
  #pending = '';
  #size = 0;

  constructor(workspace: Workspace, source: string, suffix = '') {
    this.path = workspace.scratch.newPath(suffix);
    this.#source = source;
    this.#workspace = workspace;
    writeFileSync(this.path, '');
  }

  writeLine(line: string): void {
    this.#pending += `${line}\n`;
    if (this.#pending.length > bufferedCharacters) this.finish();
  }

  write(bytes: Uint8Array): void {
    this.#workspace.signal?.throwIfAborted();
    DiskBudget.of(this.#workspace).take(bytes.length, this.#source);
    appendFileSync(this.path, bytes);
    this.#size += bytes.length;
  }

  /** Takes a whole stream. If that fails, the file is gone. */
  async writeAll(chunks: AsyncIterable<Uint8Array>): Promise<{ path: string; size: number }> {
    try {
      for await (const chunk of chunks) this.write(chunk);
      return this.finish();
    } catch (error) {
      this.discard();
      throw error;
    }
  }

  finish(): { path: string; size: number } {
    if (this.#pending) this.write(Buffer.from(this.#pending));
    this.#pending = '';
    return { path: this.path, size: this.#size };
  }

  discard(): void {
    rmSync(this.path, { force: true });
    DiskBudget.of(this.#workspace).take(-this.#size, this.#source);
    this.#size = 0;
  }
}
