// The entry `turnkeep/postgres`.

import { SCHEMA } from './generated/schema.js';

export type { Postgres } from './postgres/database.js';
export { type PostgresOptions, postgresStore } from './postgres/store.js';

/** The SQL that makes turnkeep's tables and functions, for those who run their own migrations. */
export const schema: string = SCHEMA;
