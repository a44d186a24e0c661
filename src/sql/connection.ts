// The interface of a database session, and helpers for cancelling.

/** Values travel as text, so that no big integer, decimal or time is rounded or shifted on the way. */
export type Cell = string | null;

export interface Rows {
  names: string[];
  rows: Cell[][];
}

export interface QueryOptions {
  /** Cancels the statement on the server. */
  signal?: AbortSignal | undefined;
  /** Set for a contract's own SQL: no more rows than this are fetched. */
  maxRows?: number | undefined;
}

/** One read-only session, running one statement at a time. */
export interface Connection {
  query(sql: string, options?: QueryOptions): Promise<Rows>;
  close(): Promise<void>;
}

export interface ExportedColumn {
  name: string;
  /** The database's own name for the type, in lower case, such as `numeric(12,2)`. */
  type: string;
}

export interface ExportingConnection extends Connection {
  /**
   * Streams a query's rows to a CSV file with no header, in constant memory. An unquoted empty field is null and
   * `""` is empty text. Times are in UTC, and bytes are `\x` followed by hexadecimal digits.
   */
  exportCsv(
    sql: string,
    path: string,
    options?: QueryOptions,
  ): Promise<{ columns: ExportedColumn[]; rowCount: number }>;
}

export const connectTimeoutMs = 15_000;
const cancelTimeoutMs = 3000;

/** Awaits `work`. On abort it runs `cancel`, waits briefly for the statement to end, and throws the abort's reason. */
export async function cancellable<Result>(
  signal: AbortSignal | undefined,
  work: () => Promise<Result>,
  cancel: () => Promise<unknown>,
): Promise<Result> {
  signal?.throwIfAborted();
  const running = work();
  let onAbort = (): void => {};
  const aborted = new Promise<void>((resolve) => {
    onAbort = resolve;
  });
  signal?.addEventListener('abort', onAbort, { once: true });
  await Promise.race([running.catch(() => {}), aborted]);
  signal?.removeEventListener('abort', onAbort);
  if (!signal?.aborted) return running;
  await withinGracePeriod(Promise.allSettled([cancel(), running]));
  throw signal.reason;
}

/** Waits for a last request to a server that may be gone, without failing or hanging. */
export async function withinGracePeriod(request: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise((resolve) => {
    timer = setTimeout(resolve, cancelTimeoutMs);
  });
  await Promise.race([request.catch(() => {}), timeout]);
  clearTimeout(timer);
}

export function toCell(value: unknown): Cell {
  if (value === null || value === undefined) return null;
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString('hex')}`;
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== 'object') return String(value);
  return JSON.stringify(value, (_, inner) => (typeof inner === 'bigint' ? String(inner) : inner));
}

/** The same connection, which runs `recovery` after a statement that failed or was cancelled. */
export function recoverAfterFailure(connection: Connection, recovery: string[]): Connection {
  let hasFailed = false;
  return {
    async query(sql, options) {
      const recover = hasFailed ? recovery : [];
      hasFailed = true;
      for (const step of recover) await connection.query(step, { signal: options?.signal });
      const rows = await connection.query(sql, options);
      hasFailed = false;
      return rows;
    },
    close: () => connection.close(),
  };
}

/** For `.catch` while a session is being set up, when nothing else would close it. */
export const closing =
  (connection: Pick<Connection, 'close'>) =>
  async (error: unknown): Promise<never> => {
    await connection.close();
    throw error;
  };
