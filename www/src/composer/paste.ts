/** The files to attach of a paste, and whether it has text for the message box besides. */
export function readPaste(data: DataTransfer | null): { files: File[]; hasText: boolean } {
  const files = [...(data?.files ?? [])];
  // A file manager gives the names or paths of its files as the text.
  const isName = (line: string) =>
    line.startsWith('file://') ||
    files.some(({ name }) => line === name || (/^(\/|\w:\\)/.test(line) && line.endsWith(name)));
  const lines = (data?.getData('text/plain') ?? '').split('\n').map((line) => line.trim());
  const hasText = lines.some((line) => line && !isName(line));
  // An office program adds a picture of the text that was copied.
  return { files: hasText && data?.types.includes('text/rtf') ? [] : files, hasText };
}
