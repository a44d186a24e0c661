// The API page's script. Swagger UI would replace it, but it has an install script that reports to a third party.

/** Runs in the browser: sends a form as a request, and shows the reply under it with every digit. */
export const tryItScript = `
const indented = (json) =>
  JSON.rawJSON
    ? JSON.stringify(JSON.parse(json, (_, value, { source }) => (typeof value === 'number' ? JSON.rawJSON(source) : value)), null, 2)
    : json;
const shownHeaders = /^(x-(next-cursor|masked-columns)|location-html|idempotent-replayed|retry-after|sunset)$/;
for (const form of document.querySelectorAll('form[data-path]')) {
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    let path = form.dataset.path;
    const query = new URLSearchParams();
    const headers = { authorization: 'Bearer ' + document.getElementById('token').value.trim(), 'content-type': 'application/json' };
    for (const { name, value, dataset } of form.querySelectorAll('input')) {
      if (dataset.in === 'path') path = path.replace('{' + name + '}', encodeURIComponent(value));
      else if (value && dataset.in === 'header') headers[name] = value;
      else if (value) query.append(name, value);
    }
    const reply = form.querySelector('.reply');
    try {
      const body = form.querySelector('textarea')?.value;
      const response = await fetch(path + (query.size ? '?' + query : ''), { method: form.dataset.method, headers, body });
      const type = response.headers.get('content-type') ?? 'text';
      const content = await response.blob();
      const text = /json/.test(type) ? indented(await content.text()) : /text|xml/.test(type) ? await content.text() : content.size + ' bytes of ' + type;
      const lines = [...response.headers].filter(([name]) => shownHeaders.test(name)).map((header) => header.join(': '));
      reply.textContent = [response.status + ' ' + response.statusText, ...lines, '', text].join('\\n');
    } catch (error) {
      reply.textContent = String(error);
    }
  });
}`;
