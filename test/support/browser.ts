import type { Browser, Page } from 'playwright-core';
import { expect } from 'vitest';

/** Runs `visit` signed in, and fails on any outside request, dialog or policy violation. */
export async function browseSignedIn(
  browser: Browser,
  token: string | undefined,
  visit: (page: Page) => Promise<void>,
  { url, ...options },
) {
  const page = await browser.newPage({ baseURL: url, ...options });
  const surprises: string[] = [];
  page.setDefaultTimeout(45_000);
  page.on('request', (request) => request.url().startsWith(url) || surprises.push(request.url()));
  page.on('dialog', (dialog) => surprises.push(dialog.message()));
  page.on('console', (message) => /Security Policy/.test(message.text()) && surprises.push(message.text()));
  if (token) await page.goto(`/sign-in?token=${token}`);
  await visit(page);
  await page.close();
  expect(surprises).toEqual([]);
}

export const mainText = (page: Page) => page.locator('main').innerText();
export async function follow(page: Page, name: string | RegExp, role: 'link' | 'button' = 'link') {
  await Promise.all([page.waitForEvent('load'), page.getByRole(role, { name, exact: true }).first().click()]);
}

/** Set `TROTH_SCREENSHOTS` to a folder to look at the pages. */
export async function shoot(page: Page, name: string) {
  const folder = process.env.TROTH_SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}.png`, fullPage: true });
}
