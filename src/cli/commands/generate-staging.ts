// `troth generate-staging`: writes dbt staging models for a pipeline's tables.

import { relative } from 'node:path';
import { sourceName } from '../../ingest/source-config.ts';
import { generateStaging } from '../../pipelines/dbt/staging-models.ts';
import { Pipeline } from '../../pipelines/pipeline.ts';
import { TrothError } from '../../support/errors.ts';
import { defineCommand, interrupted, printJson } from '../define-command.ts';
import { logLevelOption } from '../pipeline-command.ts';

interface Options {
  config: string;
  source?: string;
  resource?: string;
  outputDir?: string;
  diff?: boolean;
  force?: boolean;
  json?: boolean;
}

export const main = defineCommand(
  'generate-staging',
  ['troth generate-staging', 'troth generate-staging --resource orders --diff'],
  (command) =>
    command
      .option('--config <file>', 'the pipeline', 'pipeline.yml')
      .option('--source <name>', "the source's name, to be sure of the file")
      .option('--resource <name>', 'only this resource')
      .option('--output-dir <folder>', 'in place of models/silver in the dbt project')
      .option('--diff', 'show what would change, and write nothing')
      .option('--force', 'overwrite models that differ')
      .addOption(logLevelOption().hideHelp())
      .action(async (options: Options) => {
        const { pipeline, source } = Pipeline.fromFile(options.config);
        if (options.source !== undefined && options.source !== sourceName(source)) {
          throw new TrothError(
            'usage',
            `The source in ${options.config} is ${sourceName(source)}, not ${options.source}`,
          );
        }
        const resources = options.resource ? [options.resource] : source.resources.map(({ name }) => name);
        const models = await generateStaging(await pipeline.connectedSettings(), {
          ...options,
          resources,
          signal: interrupted,
        });
        if (options.json) return printJson({ models });
        for (const { path, status, changes } of models) {
          const remark = status === 'differs' && !options.diff ? ' (left alone; see --diff, or pass --force)' : '';
          console.log(
            [`${status.padEnd(9)} ${relative('.', path)}${remark}`, ...(options.diff ? changes : [])].join('\n'),
          );
        }
      }),
);
