import { readFileSync, writeFileSync } from 'node:fs';
import type { Report } from './job.ts';

/** Begins to measure this process, and gives the function that ends it. */
export function openWindow(): () => Omit<Report, 'texts'> {
  // Brings the peak down to the present level.
  writeFileSync('/proc/self/clear_refs', '5');
  const [memory, wall, cpu] = [peakKb(), performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    const wallMs = performance.now() - wall;
    return { cpuMs: (user + system) / 1000, wallMs, memoryKb: peakKb() - memory };
  };
}

function peakKb(): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
}
