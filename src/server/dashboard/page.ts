import type { Child } from 'hono/jsx';
import type { Caller } from '../caller.ts';
import type { RegistryApi } from './registry-api.ts';

export interface PageRequest {
  api: RegistryApi;
  caller: Caller;
  params: Record<string, string>;
  /** An empty value, as a form sends for a blank field, counts as unset. */
  query(name: string): string | undefined;
  queries(name: string): string[];
}

export interface View {
  title: string;
  body: Child;
  /** Reloads the page this often. */
  refreshSeconds?: number | undefined;
}

export interface DashboardPage {
  path: string;
  /** The label of the navigation entry that is lit on this page. */
  section: string;
  render(request: PageRequest): Promise<View>;
}
