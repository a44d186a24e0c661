// The HTML document around a view, and the headers that go with it.

import { hash } from 'node:crypto';
import type { Context } from 'hono';
import { raw } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { withVisibleDirection } from '../../support/text-direction.ts';
import { logoSvg } from './components/logo.tsx';
import type { View } from './page.ts';
import { chartStyles } from './styles/charts.ts';
import { componentStyles } from './styles/components.ts';
import { frameStyles } from './styles/frame.ts';
import { productStyles } from './styles/products.ts';

const styles = frameStyles + componentStyles + chartStyles + productStyles;
const sourceOf = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`;
const policy = `default-src 'none'; style-src ${sourceOf(styles)}; img-src data:; base-uri 'none'; frame-ancestors 'none'`;
/** Back can restore a page as it was left, with a form that no longer matches its results. */
const resetFilters =
  "addEventListener('pageshow',(event)=>{if(event.persisted)for(const form of document.querySelectorAll('form:not([method],[data-path])'))form.reset()})";
const icon = `data:image/svg+xml,${encodeURIComponent(logoSvg)}`;

/** A whole page that loads nothing. The browser is told to run no script and no style but ours. */
export async function sendDocument(c: Context, view: View, status = 200, script?: string): Promise<Response> {
  // Browsers hold a form's redirects to this too, and a lapsed sign-in redirects to the issuer.
  const pagePolicy = c.get('signsInElsewhere') ? policy : `${policy}; form-action 'self'`;
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        {view.refreshSeconds ? <meta http-equiv="refresh" content={String(view.refreshSeconds)} /> : null}
        <title>{`${view.title} · Troth`}</title>
        <link rel="icon" href={icon} />
        <style>{raw(styles)}</style>
      </head>
      <body>
        {view.body}
        <script>{raw(script ?? resetFilters)}</script>
      </body>
    </html>
  );
  return c.html(withVisibleDirection(`<!doctype html>${await page}`), status as ContentfulStatusCode, {
    'content-security-policy': script
      ? `${pagePolicy}; script-src ${sourceOf(script)}; connect-src 'self'`
      : `${pagePolicy}; script-src ${sourceOf(resetFilters)}`,
    'cache-control': 'no-store',
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
  });
}
