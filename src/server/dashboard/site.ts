// The dashboard's pages and navigation.

import { breachesPage, incidentsPage, lineagePage, monitorsPage, productsPage, searchPage } from './links.ts';
import type { DashboardPage } from './page.ts';
import { breaches } from './pages/breaches.tsx';
import { contractRuns } from './pages/contract-runs.tsx';
import { contractSchema } from './pages/contract-schema.tsx';
import { contractVersions } from './pages/contract-versions.tsx';
import { incident } from './pages/incident.tsx';
import { incidents } from './pages/incidents.tsx';
import { lineage } from './pages/lineage.tsx';
import { monitors } from './pages/monitors.tsx';
import { overview } from './pages/overview.tsx';
import { productEndpoints } from './pages/product-endpoints.tsx';
import { productOverview } from './pages/product-overview.tsx';
import { productPartitions } from './pages/product-partitions.tsx';
import { productRejected } from './pages/product-rejected.tsx';
import { productSchema, productVersions } from './pages/product-tabs.tsx';
import { products } from './pages/products.tsx';
import { run } from './pages/run.tsx';
import { search } from './pages/search.tsx';

export const pages: DashboardPage[] = [
  overview,
  contractRuns,
  contractSchema,
  contractVersions,
  run,
  incidents,
  incident,
  monitors,
  breaches,
  search,
  products,
  productOverview,
  productSchema,
  productEndpoints,
  productPartitions,
  productRejected,
  productVersions,
  lineage,
];

export interface NavigationEntry {
  label: string;
  href: string;
  /** The `d` of a stroked path on a 24 by 24 grid. */
  icon: string;
}

export const navigation: NavigationEntry[] = [
  { label: 'Overview', href: '/', icon: 'M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z' },
  { label: 'Incidents', href: incidentsPage(), icon: 'M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4' },
  { label: 'Monitors', href: monitorsPage(), icon: 'M3 12h4l3-7 4 14 3-7h4' },
  { label: 'Products', href: productsPage(), icon: 'm12 3 8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9' },
  { label: 'Lineage', href: lineagePage(), icon: 'M3 9.5h5v5H3zM16 3h5v5h-5zM16 16h5v5h-5zM8 12h4M16 5.5h-4v13h4' },
  { label: 'Breaches', href: breachesPage(), icon: 'M12 4 3 20h18zM12 10v4M12 17v.1' },
  { label: 'Search', href: searchPage(), icon: 'M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5' },
  { label: 'API', href: '/docs', icon: 'm8 7-5 5 5 5M16 7l5 5-5 5' },
];
