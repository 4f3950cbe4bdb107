import pg from 'pg';
import { postgresStore } from 'turnkeep/postgres';
import { chatHandler, openChats } from 'turnkeep/server';
import { type Route, USER } from './job.ts';
import { optionsOf } from './turnkeep.ts';

export const route: Route = (job) => {
  const store = postgresStore(new pg.Pool({ connectionString: job.store, max: 10 }));
  return chatHandler(openChats({ store, options: () => optionsOf(job) }), { user: () => USER });
};
