// The body of `validate` and `check` for data products.

import type { CheckedFile } from '../../contract-files/check-contract.ts';
import { filesInFolder } from '../../products/manifest/product-files.ts';
import { formatValidations, validationAsJson } from '../../products/validate/format-validation.ts';
import { passes, type Validation, validateSchemas } from '../../products/validate/validation.ts';
import { printJson } from '../define-command.ts';
import type { ProductCheckFlags } from './check-flags.ts';

async function validateFolders(folders: string[], flags: ProductCheckFlags): Promise<Validation[]> {
  if (flags.fast) return folders.map((folder) => validateSchemas(filesInFolder(folder), 'fast'));
  const { loadSettings } = await import('../../config/load-settings.ts');
  const rules = await import('../../products/validate/validate-folders.ts');
  const mode = flags.strict ? 'strict' : flags.checkDeploy ? 'deploy' : 'standard';
  return rules.validateFolders(folders, { mode, settings: loadSettings(), against: flags.against });
}

function printValidations(validations: Validation[]): void {
  process.stdout.write(formatValidations(validations));
}

/** For `check`, which prints these itself unless a report was asked for. */
export async function checkProducts(
  folders: string[],
  flags: ProductCheckFlags,
  prints: boolean,
): Promise<{ files: CheckedFile[]; holds: boolean }> {
  const validations = await validateFolders(folders, flags);
  if (prints) printValidations(validations);
  const files = validations.map(({ folder, product, findings }) => ({
    location: folder,
    ...(product && { id: product.name, version: product.version }),
    problems: findings.problems,
  }));
  return { files, holds: validations.every(passes) };
}

export async function validateCommand(folders: string[], flags: ProductCheckFlags): Promise<void> {
  const validations = await validateFolders(folders, flags);
  const documents = validations.map(validationAsJson);
  if (flags.json) printJson(documents.length === 1 ? documents[0] : documents);
  else printValidations(validations);
  if (!validations.every(passes)) process.exitCode = 1;
}
