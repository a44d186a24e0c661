// Reads the request that `--stdin-json` takes.

import { text } from 'node:stream/consumers';
import { settingName } from '../config/load-settings.ts';
import type { SettingValues } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';

/** What a program that drives `troth test` must keep out of arguments, the environment and files. */
export interface StdinRequest {
  /** Taken as they are, with no `${VAR}` expansion. */
  settings: SettingValues;
  /** A contract's text. */
  contract?: string;
  /** A contract's path or URL. */
  location?: string;
  /** As `--publish`. */
  publish?: string;
}

const textKeys = ['contract', 'location', 'publish'];

/** A driver that is killed outright cannot pass the signal on, and its queries should not outlive it. */
function stopWithParent(): void {
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    process.kill(process.pid, 'SIGTERM');
  }, 500).unref();
}

export async function readStdinRequest(): Promise<StdinRequest> {
  stopWithParent();
  const input = await text(process.stdin);
  try {
    const { settings = {}, ...texts } = JSON.parse(input);
    const fields = Object.entries(settings).filter(([, value]) => value !== null);
    const isValid =
      Object.entries(texts).every(([key, value]) => textKeys.includes(key) && typeof value === 'string') &&
      fields.every(([field, value]) => typeof value !== 'object' && /^[a-z]/i.test(field));
    if (isValid) {
      return {
        ...texts,
        settings: Object.fromEntries(fields.map(([field, value]) => [settingName(field), `${value}`])),
      };
    }
  } catch {
    // The parser's own message quotes the input, which holds passwords.
  }
  throw new TrothError('usage', 'With --stdin-json, stdin must be one JSON object', {
    hint: 'Its keys are settings (names to single values) and the texts contract, location and publish',
  });
}
