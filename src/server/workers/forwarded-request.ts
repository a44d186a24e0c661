// A request and its reply, as they pass between the server and a worker.

import type { TokenStore } from '../dashboard/token-command.ts';
import type { Log } from '../log.ts';

/** Where a dashboard that does not hold the API finds it. */
export interface RemoteApi {
  url: string;
  /** Set when people reach the API at the dashboard's own address. */
  tokenStore?: TokenStore | undefined;
}

/** The part of the server that the worker stands in for. */
export type Part = { kind: 'api'; dashboardUrl: string | undefined } | { kind: 'pages'; api: RemoteApi };

interface Message {
  headers: [string, string][];
  /** Base64, which passes between processes faster than text that needs escaping. */
  body: string;
}

export interface ForwardedRequest extends Message {
  part: Part;
  method: string;
  url: string;
}

export interface ForwardedReply extends Message {
  status: number;
  logged: Parameters<Log>[];
}
