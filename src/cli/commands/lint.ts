// `troth lint`: the Data Contract CLI's name for `check`.

import { defineCommand } from '../define-command.ts';
import { configureCheck } from '../run-check.ts';

export const main = defineCommand('lint', ['troth lint datacontract.yaml'], configureCheck);
