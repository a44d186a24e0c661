// A request that works, for each route that takes a body. Sent in this order to an empty server, all succeed.

import assert from 'node:assert';
import { type ApiDocument, resolved } from './document.ts';

interface Sample {
  /** The `example` of the body's schema unless set. */
  body?: unknown;
  /** Values for the path. */
  parameters?: Record<string, string>;
  /** What must have happened first. */
  needs?: string;
}

const manifest = (kind: string, ...lines: string[]): string =>
  ['apiVersion: akili/v1', `kind: ${kind}`, ...lines, ''].join('\n');

const incident = { parameters: { id: '1' }, needs: 'an open incident, which the sample run report makes' };
const product = { name: 'sample-ports' };
const published = { parameters: product, needs: 'a run of the sample deployment' };

/** By method and path. */
export const samples: Record<string, Sample> = {
  'post /contracts': {
    body: {
      name: 'sample-orders',
      version: '1.0.0',
      content: {
        apiVersion: 'v3.1.0',
        kind: 'DataContract',
        id: 'sample-orders',
        version: '1.0.0',
        status: 'active',
        servers: [{ server: 'prod', type: 'local', format: 'csv', path: 'orders.csv' }],
        schema: [{ name: 'orders', properties: [{ name: 'order_id', logicalType: 'integer', required: true }] }],
      },
    },
  },
  'post /validation-results': {
    body: {
      contract_name: 'sample-orders',
      contract_version: '1.0.0',
      dataset_location: 'orders.csv',
      validated_at: '2026-05-01T06:00:00Z',
      overall_status: 'COMPLIANT',
      row_count: 1200,
      clause_results: [{ clause_type: 'schema.nullable', clause_target: 'order_id', status: 'PASS' }],
    },
  },
  'post /api/test-results': {
    body: {
      dataContractId: 'sample-orders',
      dataContractVersion: '1.0.0',
      server: 'prod',
      timestampStart: '2026-05-02T06:00:00Z',
      timestampEnd: '2026-05-02T06:00:02Z',
      result: 'failed',
      checks: [
        {
          type: 'field_required',
          name: 'order_id has no missing values',
          model: 'orders',
          field: 'order_id',
          result: 'failed',
          reason: '3 rows have no order_id',
        },
      ],
    },
  },
  'post /api/alert-claims': { body: { claimId: 'run-1', contract: 'sample-orders', server: 'prod' } },
  'post /api/incidents/{id}/deliveries': incident,
  'post /api/incidents/{id}/acknowledge': incident,
  'post /api/incidents/{id}/assign': incident,
  'post /api/incidents/{id}/mute': {
    ...incident,
    get body() {
      return { until: new Date(Date.now() + 86_400_000).toISOString() };
    },
  },
  'post /api/incidents/{id}/resolve': incident,
  'post /api/monitors': {
    body: { contract: 'sample-orders', schedule: '0 6 * * *', replace: true },
    needs: 'the sample contract',
  },
  'post /api/tokens': { body: { role: 'viewer', name: 'sample-reader', days: 1 } },
  'put /api/v1/readers/{subject}': { parameters: { subject: 'sample-reader' }, body: { teams: ['finance'] } },
  'post /api/v1/connections': {
    body: { name: 'sample-files', type: 'file', config: { path: 'exports' }, replace: true },
  },
  'post /api/v1/pipelines': {
    body: {
      pipeline:
        'source: {name: sample_shop, kind: file, connection: sample-files, resources: [{name: orders, path: orders.csv}]}\n',
    },
    needs: 'the sample connection',
  },
  'post /api/v1/pipelines/{name}/runs': { parameters: { name: 'sample_shop' }, needs: 'the sample pipeline' },
  'post /api/v1/pipelines/{name}/erase': { parameters: { name: 'sample_shop' }, needs: 'the sample pipeline' },
  'post /api/v1/deployments': {
    body: {
      products: [
        {
          folder: product.name,
          files: {
            'product.yaml': manifest(
              'DataProduct',
              `metadata: {name: ${product.name}, domain: samples, version: 1.0.0, owner: harbour-data,`,
              '  description: The ports that ferries leave from., classification: internal}',
            ),
            'inputs.yaml': manifest(
              'Inputs',
              'inputs: [{id: ports, type: connector, connection: {type: file, path: ports.csv}}]',
            ),
            'ports.csv': 'code\nOBAN\n',
            'output.yaml': manifest(
              'Output',
              'schema: [{name: code, type: string, primary_key: true, role: identity}]',
            ),
            'serving.yaml': manifest('Serving', 'endpoints: [{type: lookup}]'),
            'quality.yaml': manifest('Quality', 'checks: []'),
            'compute.yaml': manifest('Compute', 'schedule: {type: manual}'),
            'logic/transform.sql': 'SELECT code FROM ports',
          },
        },
      ],
    },
  },
  'post /api/v1/products/{name}/runs': {
    parameters: product,
    body: { upstream: false },
    needs: 'the sample deployment',
  },
  'post /api/v1/query': { body: { sql: 'SELECT 9007199254740993 AS exact', format: 'json' } },
  'post /api/v1/products/{name}/rollback': {
    parameters: product,
    body: {},
    needs: 'two runs of the sample deployment',
  },
  'post /api/v1/products/{name}/reset': published,
  'post /api/v1/products/{name}/vacuum': published,
  'post /api/v1/products/{name}/erase': published,
  'post /api/v1/products/{name}/deployment-rollback': {
    parameters: product,
    needs: 'the sample deployment, and then a later version of it',
  },
  'post /api/v1/products/{name}/undeploy': published,
};

export function addSamples(document: ApiDocument): ApiDocument {
  for (const route of Object.keys(samples)) {
    const [method, path] = route.split(' ') as [string, string];
    assert(document.paths[path]?.[method]?.requestBody, `There is a sample for ${route}, which takes no body`);
  }
  for (const [path, operations] of Object.entries(document.paths)) {
    for (const [method, { requestBody, parameters = [] }] of Object.entries(operations)) {
      const json = requestBody?.content['application/json'];
      if (!requestBody || !json) continue;
      const sample = samples[`${method} ${path}`];
      json.example = sample?.body ?? resolved(json.schema ?? {}, document).example;
      if (sample?.needs) requestBody.description = `The sample needs ${sample.needs}.`;
      for (const parameter of parameters) parameter.example ??= sample?.parameters?.[parameter.name];
    }
  }
  return document;
}
