import { parseArgs } from 'node:util';

export const USAGE = `usage: scripts/bench [OPTIONS]

  --only ROWS       rows, or the beginnings of their names: npm,native-events
  --clients NAMES   of floor, turnkeep, genai, openai, ai, pi, pi-durable, rig and acpx
  --samples N       for each client; 15 by default, and fewer in the slow rows
  --no-build        measure what is already built
  --cpu-prof DIR    write a profile of each Node sample into DIR
  --under COMMAND   run each sample under a profiler: 'perf record -g'`;

export function refuse(problem: string): never {
  console.error(`error: ${problem}\n\n${USAGE}`);
  process.exit(2);
}

function parse() {
  const [string, boolean] = [{ type: 'string' }, { type: 'boolean' }] as const;
  try {
    return parseArgs({
      options: {
        only: string,
        clients: string,
        samples: string,
        'no-build': boolean,
        'cpu-prof': string,
        under: string,
        help: boolean,
      },
    }).values;
  } catch (error) {
    refuse((error as Error).message);
  }
}

const values = parse();

export const options = {
  help: values.help,
  only: values.only?.split(','),
  clients: values.clients?.split(','),
  samples: values.samples === undefined ? undefined : Number(values.samples),
  build: !values['no-build'],
  profiles: values['cpu-prof'],
  under: values.under?.trim().split(/\s+/) ?? [],
};

if (options.samples !== undefined && !(Number.isInteger(options.samples) && options.samples > 0)) {
  refuse('--samples takes a whole number, from 1');
}
