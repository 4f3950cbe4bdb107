// turnkeep with a store.

import pg from 'pg';
import { type Chat, openChat, type Store } from 'turnkeep';
import { fileStore } from 'turnkeep/node';
import { postgresStore } from 'turnkeep/postgres';
import { type Job, type Open, STORED_ID } from './job.ts';
import { optionsOf, sender } from './turnkeep.ts';

const chats: Chat[] = [];
let pool: pg.Pool | undefined;
let store: Store | undefined;

export async function openStored(job: Job): Promise<Chat> {
  const { store: place = '', id = STORED_ID } = job;
  if (place.startsWith('postgres:')) pool ??= new pg.Pool({ connectionString: place });
  store ??= pool ? postgresStore(pool) : fileStore(place);
  const chat = await openChat({ ...optionsOf(job), id, store });
  chats.push(chat);
  return chat;
}

export const open: Open = async (job) => sender(await openStored(job));

export async function close(): Promise<void> {
  await Promise.all(chats.map((chat) => chat.close()));
  await pool?.end();
}
