// The calls behind Python's `RegistryClient` and `ProductClient`.

import { withRegistry } from '../registry/open-registry.ts';
import type { PublishOptions, Registry, RunFilter } from '../registry/registry.ts';
import { ApiConnection } from '../registry/remote/api-connection.ts';
import { ProductClient } from '../serving/product-client.ts';
import { TrothError } from '../support/errors.ts';
import { type Access, type ContractReference, describeContract, settingsOf } from './access.ts';
import type { Call, Methods } from './channel.ts';
import { loadReference } from './contracts.ts';

const queryTimeoutMs = 300_000;

const inRegistry =
  <Params>(work: (registry: Registry, params: Params & Access, call: Call) => Promise<unknown>) =>
  (params: Params & Access, call: Call): Promise<unknown> =>
    withRegistry({ url: params.registryUrl, settings: settingsOf(params) }, (registry) => work(registry, params, call));

function serverOf(access: Access): [url: string, options: { token: string | undefined }] {
  const settings = settingsOf(access);
  const url = access.registryUrl ?? settings.get('TROTH_REGISTRY_URL');
  if (url === undefined) throw new TrothError('usage', "Give the server's URL, or set TROTH_REGISTRY_URL");
  return [url, { token: settings.get('TROTH_TOKEN') }];
}

export const clientMethods: Methods = {
  getContract: inRegistry<{ name: string; version?: string }>(async (registry, { name, version }) =>
    describeContract(await registry.getContract(name, version)),
  ),
  publish: inRegistry<{ contract: ContractReference } & PublishOptions>(async (registry, params, call) => {
    const { contract, force, dryRun } = params;
    return registry.publishContract(await loadReference(contract, params, call), { force, dryRun });
  }),
  listContracts: inRegistry((registry) => registry.listContracts()),
  listVersions: inRegistry<{ name: string }>((registry, { name }) => registry.listVersions(name)),
  listRuns: inRegistry<{ filter: RunFilter }>((registry, { filter }) => registry.listRuns(filter)),
  listProducts: (access: Access) => new ProductClient(...serverOf(access)).products(),
  describeProduct: (params: Access & { product: string }) =>
    new ProductClient(...serverOf(params)).product(params.product).describe(),
  /** The rows go to `path` as Parquet, which keeps their types. */
  async query(params: Access & { sql: string; asOf?: string; path: string }) {
    const [url, options] = serverOf(params);
    const request = { sql: params.sql, as_of: params.asOf, format: 'parquet' };
    const server = new ApiConnection(url, { ...options, timeoutMs: queryTimeoutMs });
    const headers = await server.download('/api/v1/query', request, params.path);
    return { masked: headers.get('x-masked-columns') };
  },
};
