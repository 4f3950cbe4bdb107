import { render } from 'preact';
import { App } from './app.js';
import { watchBackground } from './chat/background.js';
import { meetServer } from './served/server.js';
import { guardRepeats } from './ui/repeats.js';

// A file that is dropped where nothing takes it would replace the page.
for (const type of ['dragover', 'drop'] as const) {
  addEventListener(type, (event) => {
    if (event.dataTransfer?.types.includes('Files')) event.preventDefault();
  });
}

guardRepeats();
void meetServer().then(() => {
  watchBackground();
  render(<App />, document.body);
});
