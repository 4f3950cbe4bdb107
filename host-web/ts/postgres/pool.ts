// What is done with a `Pool` of `pg`, beyond its `query`.

import type { Postgres } from './database.js';

const RECONNECT_MS = 1_000;

/**
 * The pools that connect to a pooler such as PgBouncer. There a `listen` would stay on a connection
 * that other clients then get.
 */
const pooled = new WeakSet<Pool>();

/** @internal */
export interface Pool extends Postgres {
  totalCount: number;
  options: object;
  Client: new (options: object) => Client;
  connect(callback: (error: unknown, client: PoolClient) => void): void;
  on(event: 'error', listener: () => void): unknown;
}

interface Client extends Postgres {
  /** The id of the server's process, as given on connecting. A pooler gives one that it made up. */
  processID: number;
  connect(): Promise<unknown>;
  end(): Promise<void>;
  on(event: 'notification', listener: (notice: { payload?: string }) => void): unknown;
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

type PoolClient = Client & { release(destroys: boolean): void };

/** @internal */
export function isPool(postgres: Postgres): postgres is Pool {
  return 'totalCount' in postgres && 'Client' in postgres;
}

/**
 * @internal As `pool.query`, but it can be abandoned. A statement that still waits for a connection
 * is then never sent, and a connection that has gone silent gives up its place in the pool.
 */
export function queryPool(pool: Pool, text: string, values: unknown[]) {
  let [isAbandoned, release] = [false, (_destroys: boolean) => {}];
  const ignore = () => {};
  const connected = new Promise<PoolClient>((resolve, reject) => {
    pool.connect((error, client) => {
      if (error) return reject(error);
      // An `error` that nobody listens to ends the process, and one may come before any promise runs.
      client.on('error', ignore);
      resolve(client);
    });
  });
  const result = connected.then(async (client) => {
    release = (destroys) => {
      release = () => {};
      client.release(destroys);
      client.off('error', ignore);
    };
    try {
      return isAbandoned ? { rows: [] } : await client.query(text, values);
    } catch (error) {
      release(true);
      throw error;
    } finally {
      release(false);
    }
  });
  const abandon = () => {
    isAbandoned = true;
    release(true);
  };
  return { result, abandon };
}

/** @internal Listens on a connection of its own, which takes none from the pool, until told to stop. */
export function listen(pool: Pool, hint: (payload: string) => void): () => void {
  let [client, timer]: [Client?, ReturnType<typeof setTimeout>?] = [];
  function stop(): void {
    clearTimeout(timer);
    client?.end().catch(() => {});
    client = undefined;
  }
  function connect(): void {
    const own = new pool.Client(pool.options);
    const reconnect = () => {
      if (client !== own) return;
      stop();
      timer = setTimeout(connect, RECONNECT_MS);
    };
    client = own;
    own.on('error', reconnect);
    own.on('notification', ({ payload = '' }) => hint(payload));
    subscribe(own).catch(reconnect);
  }
  async function subscribe(own: Client): Promise<void> {
    await own.connect();
    const { rows } = await own.query('select pg_backend_pid() as pid');
    if (Object(rows[0]).pid === own.processID) return void (await own.query('listen turnkeep'));
    pooled.add(pool);
    stop();
  }
  if (!pooled.has(pool)) connect();
  return stop;
}
