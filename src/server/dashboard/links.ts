// The addresses of the dashboard's pages.

import { incidentPath } from '../../registry/incidents/incident.ts';
import { type Query, queryString } from '../../registry/remote/api-connection.ts';

// Pages live under /ui, since the API already has /contracts.

export const contractPage = (name: string, tab = '', query: Query = {}): string =>
  `/ui/contracts/${encodeURIComponent(name)}${tab && `/${tab}`}${queryString(query)}`;
export const runPage = (id: number): string => `/ui/runs/${id}`;
export const incidentsPage = (query: Query = {}): string => `/ui/incidents${queryString(query)}`;
export const incidentPage = incidentPath;
export const monitorsPage = (query: Query = {}): string => `/ui/monitors${queryString(query)}`;
export const breachesPage = (query: Query = {}): string => `/ui/breaches${queryString(query)}`;
export const searchPage = (query: Query = {}): string => `/ui/search${queryString(query)}`;
export const productsPage = (query: Query = {}): string => `/ui/products${queryString(query)}`;
export const productPage = (reference: string, tab = ''): string =>
  `/ui/products/${encodeURIComponent(reference).replace('%40', '@')}${tab && `/${tab}`}`;
export const lineagePage = (product?: string): string => `/ui/lineage${queryString({ product })}`;
