// `troth check`: finds the problems in contracts, products and pipelines, without reading data.

import { defineCommand } from '../define-command.ts';
import { configureCheck } from '../run-check.ts';

export const main = defineCommand(
  'check',
  ['troth check orders.odcs.yaml', 'troth check contracts/ --strict', 'troth check contracts/ --output report.xml'],
  configureCheck,
);
