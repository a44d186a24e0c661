// One client's socket as a sequence of messages, with back-pressure both ways.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import { SqlError } from './errors.ts';
import { Fields } from './messages.ts';

/** Bytes. Before a client has signed in, it may send only enough for a token. */
const longest = { beforeSignIn: 2 ** 16, afterSignIn: 2 ** 20 };
const sentAtOnce = 2 ** 16;
const lingerMs = 1000;

export class Channel {
  readonly #hangUp = new AbortController();
  #socket: Socket;
  #received: Buffer[] = [];
  #receivedBytes = 0;
  #onData: (() => void) | undefined;
  #unsent: Buffer[] = [];
  #unsentBytes = 0;
  isSignedIn = false;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#listen();
  }

  /** Aborts when the client has gone. Reads and writes then throw its reason. */
  get closed(): AbortSignal {
    return this.#hangUp.signal;
  }

  get isEncrypted(): boolean {
    return this.#socket instanceof TLSSocket;
  }

  /** The first messages of a connection have no type. */
  async readUntyped(): Promise<Fields> {
    const length = (await this.#read(4)).readInt32BE();
    const most = this.isSignedIn ? longest.afterSignIn : longest.beforeSignIn;
    if (length < 4 || length > most) {
      throw new SqlError(
        'protocolViolation',
        `A message is not of PostgreSQL's protocol, or has more than ${most} bytes`,
      );
    }
    return new Fields(await this.#read(length - 4));
  }

  async read(): Promise<{ type: string; fields: Fields }> {
    const type = (await this.#read(1)).toString('latin1');
    return { type, fields: await this.readUntyped() };
  }

  /** Keeps messages until `flush`. */
  send(...messages: Buffer[]): void {
    this.#unsent.push(...messages);
    for (const { length } of messages) this.#unsentBytes += length;
  }

  /** Waits for a client that reads slowly. */
  async flush(): Promise<void> {
    this.closed.throwIfAborted();
    if (!this.#socket.write(this.#takeUnsent())) await once(this.#socket, 'drain', { signal: this.closed });
  }

  async flushIfFull(): Promise<void> {
    if (this.#unsentBytes >= sentAtOnce) await this.flush();
  }

  startTls(secureContext: SecureContext): void {
    // Whatever came before the handshake could have been put there by anyone on the way.
    if (this.#receivedBytes > 0) throw new SqlError('protocolViolation', 'Data was sent before the TLS handshake');
    this.#socket.off('data', this.#receive).write('S');
    this.#socket = new TLSSocket(this.#socket, { isServer: true, secureContext });
    this.#listen();
  }

  /** Sends what is kept, and hangs up. */
  end(...last: Buffer[]): void {
    if (this.closed.aborted) return;
    this.send(...last);
    this.#socket.off('data', this.#receive).resume().end(this.#takeUnsent());
    setTimeout(() => this.#socket.destroy(), lingerMs).unref();
    this.#gone();
  }

  #takeUnsent(): Buffer {
    this.#unsentBytes = 0;
    return Buffer.concat(this.#unsent.splice(0));
  }

  #listen(): void {
    this.#socket.on('data', this.#receive).on('error', this.#gone).on('close', this.#gone);
  }

  async #read(length: number): Promise<Buffer> {
    while (this.#receivedBytes < length) {
      this.closed.throwIfAborted();
      this.#socket.resume();
      await new Promise<void>((resolve) => {
        this.#onData = resolve;
      });
    }
    const [first] = this.#received;
    const all = first && this.#received.length === 1 ? first : Buffer.concat(this.#received);
    this.#received = all.length > length ? [all.subarray(length)] : [];
    this.#receivedBytes -= length;
    return all.subarray(0, length);
  }

  readonly #receive = (chunk: Buffer): void => {
    this.#received.push(chunk);
    this.#receivedBytes += chunk.length;
    if (this.#receivedBytes > longest.afterSignIn) this.#socket.pause();
    this.#onData?.();
  };

  readonly #gone = (): void => {
    this.#hangUp.abort();
    this.#onData?.();
  };
}
