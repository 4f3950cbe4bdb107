// The build has every entry import this. Entries that each used a different part of the API would
// cut it into many files, and each file adds to the start-up time.

import './api.js';
