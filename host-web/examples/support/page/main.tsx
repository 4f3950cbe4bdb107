/// <reference types="vite/client" />

import { createRoot } from 'react-dom/client';
import { Desk } from './desk.js';
import { load, Support } from './support.js';
import './style.css';

const root = createRoot(document.getElementById('root') as HTMLElement);
if (location.pathname === '/staff') {
  root.render(<Desk token={location.hash.slice(1)} />);
} else {
  // The id is in the address, so a reload finds the conversation again.
  const id = new URLSearchParams(location.search).get('chat') ?? crypto.randomUUID();
  history.replaceState(null, '', `?chat=${encodeURIComponent(id)}`);
  load(id).then(
    (stored) => root.render(<Support id={id} stored={stored} />),
    (error) => root.render(<p role="alert">{error.message}</p>),
  );
}
