// The OpenAPI document, and the page at /docs.

import { Hono } from 'hono';
import type { FC } from 'hono/jsx';
import { Card, Heading, Table } from '../dashboard/components/blocks.tsx';
import { Logo } from '../dashboard/components/logo.tsx';
import { sendDocument } from '../dashboard/document.tsx';
import { type ApiDocument, type Content, describeType, fieldsOf, type Operation } from './document.ts';
import { addSamples } from './samples.ts';
import { tryItScript } from './try-it.ts';

const methodTones: Record<string, string> = { get: 'accent', delete: 'bad' };
const longestSampleRows = 24;

const Fields: FC<{ content: Content | undefined; document: ApiDocument }> = ({ content = {}, document }) => {
  const fields = Object.values(content).flatMap(({ schema = {} }) => fieldsOf(schema, document));
  if (fields.length === 0) return <p class="muted">{Object.keys(content).join(', ') || 'No body'}</p>;
  return (
    <Table headings={['Field', 'Type']}>
      {fields.map(({ path, type, required, description }) => (
        <tr>
          <td>
            <code class="name">{path}</code> {!required && <span class="muted word">optional</span>}
          </td>
          <td>
            <code>{type}</code>
            {description && <small>{description}</small>}
          </td>
        </tr>
      ))}
    </Table>
  );
};

const OperationForm: FC<{ path: string; method: string; operation: Operation; document: ApiDocument }> = ({
  path,
  method,
  operation,
  document,
}) => {
  const json = operation.requestBody?.content['application/json'];
  const body = json && JSON.stringify(json.example ?? {}, null, 2);
  return (
    <details class="operation">
      <summary>
        <span class={`chip ${methodTones[method] ?? 'good'}`}>{method.toUpperCase()}</span>{' '}
        <code class="name">{path}</code> {operation.summary}
      </summary>
      <form data-path={path} data-method={method.toUpperCase()}>
        <p>
          {operation.description} {operation['x-role'] && `Needs the ${operation['x-role']} role.`}
        </p>
        {operation.parameters?.map((parameter) => (
          <label>
            <span>
              <code class="name">{parameter.name}</code> in the {parameter.in}
              {!parameter.required && ', optional'}
            </span>
            <input
              name={parameter.name}
              data-in={parameter.in}
              required={parameter.required}
              value={parameter.example?.toString()}
            />
            {[describeType(parameter.schema ?? {}, document), parameter.description].filter(Boolean).join('. ')}
          </label>
        ))}
        {body && (
          <>
            <label>
              Body. {operation.requestBody?.description}
              <textarea rows={Math.min(body.split('\n').length, longestSampleRows)}>{body}</textarea>
            </label>
            <details>
              <summary>The body's fields</summary>
              <Fields content={operation.requestBody?.content} document={document} />
            </details>
          </>
        )}
        <button type="submit">Send</button>
        <pre class="reply" aria-live="polite" />
        {Object.entries(operation.responses).map(([status, { description, content }]) => (
          <details>
            <summary>
              {status} {description}
            </summary>
            <Fields content={content} document={document} />
          </details>
        ))}
      </form>
    </details>
  );
};

/** The OpenAPI document, and a page made from it on which every route can be tried. */
export function apiDocs(generate: () => object): Hono {
  let generated: ApiDocument | undefined;
  const apiDocument = (): ApiDocument => {
    generated ??= generate() as ApiDocument;
    // Each time, since a sample may hold a time that must be in the future.
    return addSamples(generated);
  };
  const app = new Hono({ strict: false });
  app.get('/openapi.json', (c) => c.json(apiDocument()));
  return app.get('/docs', (c) => {
    const document = apiDocument();
    const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({
        path,
        method,
        operation,
        tag: operation.tags?.[0] ?? 'Other',
      })),
    );
    const body = (
      <main>
        <Logo />
        <Heading title="API" below={<a href="/openapi.json">The OpenAPI document</a>}>
          <label>
            Access token
            <input id="token" type="password" autocomplete="off" />
          </label>
        </Heading>
        {[...new Set(operations.map(({ tag }) => tag))].sort().map((tag) => (
          <Card title={tag}>
            {operations
              .filter((own) => own.tag === tag)
              .map((own) => (
                <OperationForm {...own} document={document} />
              ))}
          </Card>
        ))}
      </main>
    );
    return sendDocument(c, { title: 'API', body }, 200, tryItScript);
  });
}
