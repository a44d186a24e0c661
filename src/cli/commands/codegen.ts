// `troth codegen`: writes an orchestrator's jobs for data products.

import { Argument } from 'commander';
import { codegenTargets } from '../../products/codegen/generate.ts';
import { defineCommand } from '../define-command.ts';
import { codegenCommand } from '../products/codegen-command.ts';

export const main = defineCommand(
  'codegen',
  [
    'troth codegen dagster products/ --output definitions.py',
    'troth codegen airflow --output dags/troth.py',
    'troth codegen kubernetes --tenant acme --image registry.example.com/troth:1',
  ],
  (command) =>
    command
      .addArgument(new Argument('<target>', 'the orchestrator').choices(Object.keys(codegenTargets)))
      .argument('[folders...]', 'products, or folders that hold them (default: what is deployed)')
      .option('--output <file>', 'write here, not to stdout')
      .option('--tenant <name>', 'the tenant in keys, names and labels', 'default')
      .option('--start <date>', 'dagster: the first partition', '2020-01-01')
      .option('--image <image>', 'kubernetes: the image that has troth in it')
      .option('--namespace <name>', 'kubernetes: the namespace')
      .action(codegenCommand),
);
