/** Opens the file picker. `onPick` is not called if the visitor backs out. */
export function pickFiles(accept: string, onPick: (files: File[]) => void): void {
  const input = Object.assign(document.createElement('input'), {
    type: 'file',
    multiple: true,
    accept,
  });
  input.addEventListener('change', () => onPick([...(input.files ?? [])]));
  input.click();
}

export function download(file: File): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: file.name }).click();
  // Some browsers read the address only after asking where to save.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
