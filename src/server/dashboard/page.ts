// What a dashboard page is given, and what it gives back.

import type { Child } from 'hono/jsx';
import type { Caller } from '../caller.ts';
import type { RegistryApi } from './registry-api.ts';

export interface PageRequest {
  api: RegistryApi;
  caller: Caller;
  /** Where people reach the dashboard, with no slash at the end. */
  publicUrl: string;
  /** Makes a developer's token for this server and tenant, from any shell. */
  tokenCommand: string;
  /** A parameter of the page's path. */
  param(name: string): string;
  /** An empty value, as a form sends for a blank field, counts as unset. */
  query(name: string): string | undefined;
  queries(name: string): string[];
  /** A posted field, trimmed; blank counts as unset. After a refusal, the page shows these again. */
  field(name: string): string | undefined;
}

export interface View {
  title: string;
  body: Child;
  /** Reloads the page this often. */
  refreshSeconds?: number | undefined;
}

/** Handles a `<Form>` through the API. It gives the page to go to next, or nothing to stay on this one. */
export type Action = (request: PageRequest) => Promise<string | undefined> | Promise<void>;

export interface DashboardPage {
  path: string;
  /** The label of the navigation entry that is lit on this page. */
  section: string;
  render(request: PageRequest): Promise<View>;
  /** By the `action` of the page's forms. Only developers and admins reach them, and only from this site. */
  actions?: Record<string, Action>;
}
