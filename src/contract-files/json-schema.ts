// Checks a contract against a user's own JSON Schema.

import type { ErrorObject, ValidateFunction } from 'ajv';
import { describeError, TrothError } from '../support/errors.ts';
import type { Problem } from '../support/problems.ts';
import type { YamlNode } from '../support/yaml/node.ts';
import { parseYaml } from '../support/yaml/parse.ts';
import { formatYamlPath } from '../support/yaml/problems.ts';
import { type DocumentAccess, readDocument } from './read-document.ts';

const compiled = new Map<string, Promise<ValidateFunction>>();

async function compile(text: string, location: string): Promise<ValidateFunction> {
  const { $schema: draft, ...schema } = parseYaml(text, location).value as Record<string, unknown>;
  const options = { allErrors: true, strict: false, validateFormats: false, validateSchema: false };
  // The 2019-09 validator also reads draft 7.
  const ajv = String(draft).includes('2020-12')
    ? new (await import('ajv/dist/2020.js')).Ajv2020(options)
    : new (await import('ajv/dist/2019.js')).Ajv2019(options);
  try {
    if (Object.keys(schema).every((key) => /^\d+$/.test(key))) throw new Error('it has no keywords');
    return ajv.compile(schema);
  } catch (error) {
    throw new TrothError('json-schema-invalid', `${location} is not a usable JSON Schema: ${describeError(error)}`);
  }
}

function toProblem({ instancePath, message, params }: ErrorObject, document: YamlNode): Problem {
  const path: PropertyKey[] = [];
  for (const step of instancePath.split('/').slice(1)) {
    path.push(Array.isArray(document.at(path).value) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~'));
  }
  const key: string | undefined = params.additionalProperty ?? params.unevaluatedProperty;
  return {
    severity: 'error',
    code: 'json-schema',
    message: `${formatYamlPath(path) || 'The document'} ${key ? `may not have the key "${key}"` : message}`,
    place: document.at(key ? [...path, key] : path).place,
    hint: params.allowedValues && `Use one of ${params.allowedValues.join(', ')}.`,
  };
}

/** A user's JSON Schema, as a function that finds a document's problems. */
export async function loadJsonSchema(
  location: string,
  access: DocumentAccess,
): Promise<(document: YamlNode) => Problem[]> {
  const text = await readDocument(location, access);
  const pending = compiled.get(text) ?? compile(text, location);
  compiled.set(text, pending);
  const validate = await pending;
  return (document) => {
    const errors = validate(document.value) ? [] : (validate.errors ?? []);
    return errors.filter(({ keyword }) => keyword !== 'if').map((error) => toProblem(error, document));
  };
}
