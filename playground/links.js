// Puts the work, which is {settings, code}, in a link, and takes it out again.
import { valid } from "./settings.js";

const MAX_LINK = 8000, MAX_BYTES = 100_000;

export async function toFragment(work) {
  const plain = new Blob([JSON.stringify(work)]);
  const packed = new Response(plain.stream().pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await packed.arrayBuffer());
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  if (plain.size > MAX_BYTES || text.length > MAX_LINK) {
    throw Error("This program is too long for a link. Download it, and send the file.");
  }
  return "#" + text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function fromFragment(fragment) {
  let work, size = 0;
  // A short link can unpack to megabytes, so count the bytes as they come.
  const limit = new TransformStream({
    transform(chunk, out) {
      size += chunk.length;
      if (size > MAX_BYTES) out.error();
      else out.enqueue(chunk);
    },
  });
  try {
    const packed = atob(fragment.slice(1).replaceAll("-", "+").replaceAll("_", "/"));
    const stream = new Blob([Uint8Array.from(packed, (letter) => letter.charCodeAt(0))]).stream();
    const plain = stream.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
    work = await new Response(plain).json();
  } catch {
    throw Error(size > MAX_BYTES ? "it is too large" : "it is damaged or cut short");
  }
  return valid(work);
}
