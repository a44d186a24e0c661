// Writes the files of a new pipeline.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { withSchemaComment } from '../contract-files/editor-comment.ts';
import { snakeCase } from '../ingest/naming.ts';
import { TrothError } from '../support/errors.ts';
import { packagePath } from '../support/package.ts';
import { writeAllOrNone } from '../support/write-file.ts';

const pipeline = (name: string): string => `source:
  kind: file
  name: ${name}
  resources:
    - name: orders
      path: sample/orders.json
      load_hints: {write_disposition: merge, primary_key: id}

# To read an API, replace the source above with one like this, and copy .env.example to .env.
#
# source:
#   kind: rest_api
#   name: ${name}
#   base_url: "\${API_URL}"
#   auth: {type: bearer, token: "\${API_TOKEN}"}
#   resources:
#     - name: orders
#       endpoint: orders
#       pagination: {type: page, size: 100}
#       incremental: {cursor_field: updatedAt, param: updated_since}
#       load_hints: {write_disposition: merge, primary_key: id}

warehouse:
  path: ./data/warehouse.duckdb

transform:
  enabled: false # needs dbt: pip install dbt-duckdb
  dbt_project_dir: ./dbt_project
  dbt_profiles_dir: ./dbt_project
  dbt_profile_name: ${name}
`;

const envExample = `# Copy this to .env, which git ignores. These values win over pipeline.yml.
API_URL=https://api.example.com/v1
API_TOKEN=

# AXIOMATIC_WAREHOUSE_PATH=./data/warehouse.duckdb
# AXIOMATIC_STORAGE_PATH=./data/raw_vault
# AXIOMATIC_SCHEMA_BRONZE=bronze
# AXIOMATIC_SCHEMA_SILVER=silver
# AXIOMATIC_SCHEMA_GOLD=gold
# AXIOMATIC_SCHEMA_ANALYTICS=analytics
# AXIOMATIC_TRANSFORM_ENABLED=true
`;

const sampleOrders = `[
  {"id": 1, "updatedAt": "2026-01-05T09:30:00Z", "customer": {"country": "NL"}, "items": [{"sku": "A-1", "quantity": 2}]},
  {"id": 2, "updatedAt": "2026-01-06T14:00:00Z", "customer": {"country": "PT"}, "items": [{"sku": "B-7", "quantity": 1}]}
]
`;

const readme = (name: string): string => `# ${name}

    troth run                     # loads pipeline.yml into data/warehouse.duckdb
    troth generate-staging        # writes dbt_project/models/silver from the loaded tables
    troth run --run-transforms    # loads, then runs and tests the dbt models
`;

/** Writes a pipeline project that runs as it is into a new folder. Returns the files' paths. */
export function scaffoldPipeline(project: string, outputDir = '.'): string[] {
  if (!/^[A-Za-z][\w-]*$/.test(project)) {
    throw new TrothError('usage', `"${project}" cannot name a pipeline`, {
      hint: 'Start with a letter, then use letters, digits, - and _.',
    });
  }
  const folder = join(outputDir, project);
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new TrothError('file-exists', `${folder} already exists`);
  const name = snakeCase(project);
  const fromExample = (file: string): [string, string] => [
    `dbt_project/${file}`,
    readFileSync(packagePath('examples/store/dbt', file), 'utf8').replace(/\bstore\b/g, name),
  ];
  const files: [string, string][] = [
    ['pipeline.yml', withSchemaComment(pipeline(name), 'pipeline', join(folder, 'pipeline.yml'))],
    ['.env.example', envExample],
    ['.gitignore', '.env\n.troth/\ndata/\ndbt_project/target/\ndbt_project/logs/\ndbt_project/.user.yml\n'],
    ['README.md', readme(project)],
    ['sample/orders.json', sampleOrders],
    ...['dbt_project.yml', 'profiles.yml', 'macros/generate_schema_name.sql'].map(fromExample),
  ];
  return writeAllOrNone(folder, files);
}
