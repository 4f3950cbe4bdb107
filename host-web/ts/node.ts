// The entry `turnkeep/node`.

export { fileStore } from './stores/files/store.js';
