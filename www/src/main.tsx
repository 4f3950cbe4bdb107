import { render } from 'preact';
import { App } from './app.js';
import { meetServer } from './served/server.js';

// A file that is dropped where nothing takes it would replace the page.
for (const type of ['dragover', 'drop'] as const) {
  addEventListener(type, (event) => {
    if (event.dataTransfer?.types.includes('Files')) event.preventDefault();
  });
}

void meetServer().then(() => render(<App />, document.body));
