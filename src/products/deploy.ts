// Deploys products: validates them, stores a snapshot of each, and makes it the version that runs.

import { listConnections } from '../connections/connections.ts';
import { contractFromDocument } from '../contract/read-contract.ts';
import { odcsDocument } from '../convert/export/odcs/export-odcs.ts';
import { pipelineNames, pipelineNotFound } from '../ingest/warehouse/pipeline-names.ts';
import { publishContract } from '../registry/publish.ts';
import type { Db } from '../store/open-store.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { pipelinesReadBy } from './catalog/pipeline-readers.ts';
import type { ProductContext } from './context.ts';
import { deployNotes } from './deploy-notes.ts';
import { changeDeployments, type VersionChange } from './deployment-changes.ts';
import { Deployments } from './deployments.ts';
import { inputRanges, type Product } from './manifest/product.ts';
import type { ProductFiles } from './manifest/product-files.ts';
import { hashOf, snapshotOf } from './manifest/snapshot.ts';
import { contractOf } from './manifest/to-contract.ts';
import { releaseRemovedInputs } from './run/input-state.ts';
import { validateProducts } from './validate/validate-products.ts';
import { passes, type Validation } from './validate/validation.ts';
import { Workspace } from './validate/workspace.ts';

export interface Deployed {
  name: string;
  version: string;
  hash: string;
  outcome: 'deployed' | 'unchanged';
  /** What the deploy means for the product's inputs, its consumers and its published rows. */
  notes?: string[];
}

export interface DeployResult {
  validations: Validation[];
  /** Empty when any product failed its validation. */
  deployed: Deployed[];
}

/** Deploys all of these products or none. Their inputs must be among them or already deployed. */
export async function deployProducts(context: ProductContext, folders: ProductFiles[]): Promise<DeployResult> {
  const before = await Deployments.open(context.db);
  const workspace = new Workspace(folders, before);
  const validations = await validateProducts(folders, {
    mode: 'deploy',
    python: context.settings.get('TROTH_PYTHON'),
    workspace,
    connections: await listConnections(context),
  });
  if (!validations.every(passes)) return { validations, deployed: [] };

  const products = validations.flatMap(({ product }) => product ?? []);
  const pipelines = await pipelineNames(context.db);
  const absent = products.flatMap(pipelinesReadBy).find((name) => !pipelines.includes(name));
  if (absent !== undefined) throw await pipelineNotFound(context.db, absent);
  const changed: Product[] = [];
  for (const product of products) {
    const other = products.find(({ name, major }) => name === product.name && major === product.major);
    if (other !== product) {
      const message = `${other?.files.folder} and ${product.files.folder} are both ${product.name} ${product.major}.x`;
      throw new TrothError('deploy-ambiguous', message);
    }
    if (!(await runsAlready(product, workspace, before))) changed.push(product);
  }
  const changes = changed.map(({ name, major, version }): VersionChange => ({ name, major, version }));
  await changeDeployments(context, before, changes, async (locked) => {
    for (const product of changed) {
      if (!before.versions(product.name).some(({ version }) => version === product.version))
        await store(context, locked, product);
    }
  });
  for (const { name } of changed) {
    await releaseRemovedInputs(context, name).catch((error) =>
      context.log(`A replication slot of ${name} was not dropped: ${describeError(error)}`),
    );
  }
  const notes = await deployNotes(context, before, changed);
  const deployed = products.map((product): Deployed => {
    const { name, version } = product;
    const outcome = changed.includes(product) ? 'deployed' : 'unchanged';
    return {
      name,
      version,
      hash: hashOf(product),
      outcome,
      ...(notes.has(product) && { notes: notes.get(product) as string[] }),
    };
  });
  return { validations, deployed };
}

/** Whether this version runs, on the majors that a deploy would give it now. */
async function runsAlready(product: Product, workspace: Workspace, deployments: Deployments): Promise<boolean> {
  if (!deployments.current(product.name).some(({ version }) => version === product.version)) return false;
  for (const [name, range] of inputRanges(product)) {
    const bound = await deployments.find(name, deployments.boundRange(product, name, range));
    if (bound?.major !== (await workspace.find(name, range))?.major) return false;
  }
  return true;
}

async function store(context: ProductContext, db: Db, product: Product): Promise<void> {
  const { name, version } = product;
  // The product's own version rules have been applied, in place of the registry's.
  const contract = contractFromDocument(odcsDocument(contractOf(product)), {
    location: `${name}@${version}`,
    fetched: true,
  });
  await publishContract(db, contract, { publishedBy: context.actor, skipBreakingCheck: true });
  const { domain } = product.manifests.product.metadata;
  const [hash, files] = [hashOf(product), JSON.stringify(snapshotOf(product))];
  await db
    .insertInto('deployments')
    .values({ name, version, domain, hash, files, deployed_at: context.now().getTime(), deployed_by: context.actor })
    .execute();
}
