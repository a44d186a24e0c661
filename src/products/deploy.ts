import { contractFromDocument } from '../contract/read-contract.ts';
import { odcsDocument } from '../convert/export/odcs/export-odcs.ts';
import { publishContract } from '../registry/publish.ts';
import type { Db } from '../store/open-store.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { TrothError } from '../support/errors.ts';
import { listConnections } from './connections/connections.ts';
import type { ProductContext } from './context.ts';
import { currentRevision, Deployments, majorOf } from './deployments.ts';
import type { Product } from './manifest/product.ts';
import type { ProductFiles } from './manifest/product-files.ts';
import { hashOf, snapshotOf } from './manifest/snapshot.ts';
import { contractOf } from './manifest/to-contract.ts';
import { validateProducts } from './validate/validate-products.ts';
import { passes, type Validation } from './validate/validation.ts';
import { Workspace } from './validate/workspace.ts';

export interface Deployed {
  name: string;
  version: string;
  hash: string;
  outcome: 'deployed' | 'unchanged';
}

export interface DeployResult {
  validations: Validation[];
  /** Empty when any product failed its validation. */
  deployed: Deployed[];
}

/** Deploys all of these products or none. Their inputs must be among them or already deployed. */
export async function deployProducts(context: ProductContext, folders: ProductFiles[]): Promise<DeployResult> {
  const deployments = await Deployments.open(context.db);
  const workspace = new Workspace(folders, deployments);
  const validations = await validateProducts(folders, {
    mode: 'deploy',
    python: context.settings.get('TROTH_PYTHON'),
    workspace,
    connections: await listConnections(context),
  });
  if (!validations.every(passes)) return { validations, deployed: [] };

  const products = validations.flatMap(({ product }) => product ?? []);
  for (const product of products) {
    const other = products.find(({ name, major }) => name === product.name && major === product.major);
    if (other === product) continue;
    throw new TrothError(
      'deploy-ambiguous',
      `${other?.files.folder} and ${product.files.folder} are both ${product.name} ${product.major}.x`,
    );
  }
  const deployed = await withTenantLock(context.db, async (db) => {
    const revision = (await currentRevision(db)) + 1;
    const outcomes: Deployed[] = [];
    for (const product of products) outcomes.push(await store(context, db, product, deployments, revision));
    return outcomes;
  });
  return { validations, deployed };
}

async function store(
  context: ProductContext,
  db: Db,
  product: Product,
  seen: Deployments,
  revision: number,
): Promise<Deployed> {
  const { name, version } = product;
  const hash = hashOf(product);
  const isKnown = (other: string): boolean => seen.versions(name).some((earlier) => earlier.version === other);
  if (isKnown(version)) return { name, version, hash, outcome: 'unchanged' };

  // The product's own version rules have been applied, in place of the registry's. Publishing also takes the name's lock.
  const contract = contractFromDocument(odcsDocument(contractOf(product)), {
    location: `${name}@${version}`,
    fetched: true,
  });
  await publishContract(db, contract, { publishedBy: context.actor, skipBreakingCheck: true });
  const now = await db.selectFrom('deployments').select('version').where('name', '=', name).execute();
  if (now.some((row) => majorOf(row.version) === product.major && !isKnown(row.version))) {
    throw new TrothError('deploy-conflict', `Another version of ${name} was deployed meanwhile`, {
      hint: 'Deploy again.',
    });
  }
  const { domain } = product.manifests.product.metadata;
  const files = JSON.stringify(snapshotOf(product));
  await db
    .insertInto('deployments')
    .values({ name, version, domain, hash, files, deployed_at: context.now().getTime(), deployed_by: context.actor })
    .execute();
  await db
    .insertInto('deployment_changes')
    .values({
      revision,
      name,
      major: product.major,
      version,
      bound_revision: revision,
      changed_at: context.now().getTime(),
      changed_by: context.actor,
    })
    .execute();
  return { name, version, hash, outcome: 'deployed' };
}
