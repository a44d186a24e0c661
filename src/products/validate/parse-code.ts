// Checks the syntax of a product's Python or TypeScript.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Product } from '../manifest/product.ts';
import type { Findings } from './findings.ts';

interface Fault {
  line: number;
  message: string;
}

const pythonParser = `
import ast, json, sys
try:
    ast.parse(sys.stdin.buffer.read())
    print("null")
except SyntaxError as error:
    print(json.dumps({"line": error.lineno or 1, "message": error.msg}))`;

/** Undefined when there is no Python to ask. */
function parsePython(source: string, python: string): Fault | null | undefined {
  const { status, stdout } = spawnSync(python, ['-I', '-c', pythonParser], {
    input: source,
    encoding: 'utf8',
    timeout: 10_000,
  });
  return status === 0 ? JSON.parse(stdout) : undefined;
}

async function parseTypeScript(source: string): Promise<Fault | null> {
  const { transform } = await import('sucrase');
  try {
    transform(source, { transforms: ['typescript', 'imports'] });
    return null;
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    return { line: loc?.line ?? 1, message: message.replace(/ \(\d+:\d+\)$/, '') };
  }
}

/** Parses Python and TypeScript without running them. Tells whether the entrypoint was among what it parsed. */
export async function parseCode(product: Product, findings: Findings, python = 'python3'): Promise<boolean> {
  const rule = findings.rule('Run plan', 'logic');
  const checks = product.manifests.quality.checks.flatMap((check) =>
    check.type === 'custom_python' ? check.entrypoint : [],
  );
  let isParsed = false;
  for (const path of new Set([...(product.runtime === 'sql' ? [] : [product.entrypoint]), ...checks])) {
    const source = product.files.read(path) ?? '';
    const fault = path.endsWith('.py') ? parsePython(source, python) : await parseTypeScript(source);
    if (fault)
      rule.error(
        { file: join(product.files.folder, path), line: fault.line },
        `the code does not parse: ${fault.message}`,
      );
    isParsed ||= path === product.entrypoint && fault !== undefined;
  }
  return isParsed;
}
